/*
 * gather.c
 *		Copies values out of vectors, a row group at a time unless lists make that too many.
 */
#include "orc/gather.h"

#include "orc/bits.h"
#include "orc/type.h"
#include "orc/writer.h"

void
orc_gather_start(OrcGatherer *gatherer, const OrcSlice *slices, size_t count)
{
	size_t rows = 0;
	uint8_t *memory;

	for (size_t i = 0; i < count; i++)
		rows += slices[i].count;
	gatherer->next = slices;
	gatherer->end = slices + count;
	gatherer->taken = 0;
	gatherer->capacity = ORC_MIN(rows, ORC_ROW_GROUP_ROWS);
	memory = orc_buffer_reserve(gatherer->env, &gatherer->memory,
								gatherer->capacity * (sizeof(int64_t) + sizeof(OrcInt128)));
	gatherer->values.ints = (int64_t *) memory;
	gatherer->values.wide = (OrcInt128 *) (memory + gatherer->capacity * sizeof(int64_t));
}

/* Closes the gaps that nulls leave in an array, and returns how many items are left. */
ORC_SPECIALIZED size_t
squeeze(void *array, size_t size, const uint8_t *nulls, size_t count)
{
	uint8_t *items = array;
	size_t kept = 0;

	for (size_t i = 0; i < count; i++)
	{
		memmove(items + kept * size, items + i * size, size);
		kept += !nulls[i];
	}
	return kept;
}

static void
copy_strings(const OrcVector *vector, uint32_t first, size_t count, OrcString *restrict strings,
			 int64_t *restrict lengths)
{
	const uint32_t *codes = vector->codes;
	const uint64_t *offsets = vector->offsets;
	const char *bytes = vector->bytes;

	for (size_t i = 0; i < count; i++)
	{
		size_t entry = codes ? codes[first + i] : first + i;

		strings[i] = (OrcString){bytes + offsets[entry], offsets[entry + 1] - offsets[entry]};
		lengths[i] = (int64_t) strings[i].length;
	}
}

static void
append_rows(OrcValues *values, const OrcVector *vector, uint32_t first, size_t count)
{
	unsigned arrays = orc_type_arrays(vector->type);
	size_t at = values->count;
	size_t kept = count;

	if (arrays & ORC_USES_BYTES)
		copy_strings(vector, first, count, values->strings + at, values->ints + at);
	else if (arrays & ORC_USES_OFFSETS)
		for (size_t i = 0; i < count; i++)
			values->ints[at + i] =
				(int64_t) (vector->offsets[first + i + 1] - vector->offsets[first + i]);
	if (arrays & ORC_USES_INTS)
		memcpy(values->ints + at, vector->ints + first, count * sizeof(int64_t));
	if (arrays & ORC_USES_NANOS)
		for (size_t i = 0; i < count; i++)
			values->nanos[at + i] = vector->nanos[first + i];
	if (arrays & ORC_USES_DOUBLES)
		memcpy(values->doubles + at, vector->doubles + first, count * sizeof(double));
	if (arrays & ORC_USES_WIDE)
		memcpy(values->wide + at, vector->wide + first, count * sizeof(OrcInt128));

	if (vector->has_nulls)
	{
		const uint8_t *nulls = vector->nulls + first;

		if (arrays & (ORC_USES_INTS | ORC_USES_OFFSETS))
			kept = squeeze(values->ints + at, sizeof(int64_t), nulls, count);
		if (arrays & (ORC_USES_NANOS | ORC_USES_DOUBLES))
			kept = squeeze(values->nanos + at, sizeof(int64_t), nulls, count);
		if (arrays & ORC_USES_WIDE)
			kept = squeeze(values->wide + at, sizeof(OrcInt128), nulls, count);
		if (arrays & ORC_USES_BYTES)
			kept = squeeze(values->strings + at, sizeof(OrcString), nulls, count);
	}
	values->count += kept;
}

OrcValues *
orc_gather(OrcGatherer *gatherer, uint32_t group)
{
	OrcValues *values = &gatherer->values;

	values->count = 0;
	while (gatherer->next < gatherer->end && gatherer->next->group == group &&
		   values->count < gatherer->capacity)
	{
		const OrcSlice *slice = gatherer->next;
		uint32_t count =
			(uint32_t) ORC_MIN(slice->count - gatherer->taken, gatherer->capacity - values->count);

		orc_check_interrupts(gatherer->env);
		append_rows(values, slice->vector, slice->first + gatherer->taken, count);
		gatherer->taken += count;
		if (gatherer->taken == slice->count)
		{
			gatherer->next++;
			gatherer->taken = 0;
		}
	}
	return values->count > 0 ? values : NULL;
}
