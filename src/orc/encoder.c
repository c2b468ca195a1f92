/*
 * encoder.c
 *		Chooses and writes runs.
 *
 * Integers are cut only at progressions that are long enough to pay for the extra headers.  What
 * lies between is written in the smallest of three forms: as it is, as deltas, or as offsets from
 * its minimum.  Readers disagree about overflow, so no run relies on it.
 */
#include "orc/encoder.h"

#include "orc/bitpack.h"
#include "orc/bits.h"

/* A progression gets a run of its own if, packed, it would take about this many bits. */
#define WORTHWHILE_BITS 192
#define SHORTEST_PROGRESSION 8
#define LONGEST_HEADERS 32

typedef struct Extremes
{
	int64_t minimum;
	int64_t maximum;
} Extremes;

void
orc_encode_bytes(OrcOutput *output, const uint8_t *values, size_t count)
{
	while (count > 0)
	{
		uint8_t *bytes = orc_output_reserve(output, 1 + ORC_LONGEST_BYTE_LITERAL);
		size_t length = 1;

		while (length < ORC_MIN(count, ORC_LONGEST_BYTE_REPEAT) && values[length] == values[0])
			length++;
		if (length >= ORC_SHORTEST_REPEAT)
		{
			*bytes++ = (uint8_t) (length - ORC_SHORTEST_REPEAT);
			*bytes++ = values[0];
		}
		else
		{
			while (length < ORC_MIN(count, ORC_LONGEST_BYTE_LITERAL) &&
				   !(length + 2 < count && values[length] == values[length + 1] &&
					 values[length] == values[length + 2]))
				length++;
			*bytes++ = (uint8_t) (256 - length);
			memcpy(bytes, values, length);
			bytes += length;
		}
		orc_output_commit(output, bytes);
		values += length;
		count -= length;
	}
}

static uint64_t
stored_form(OrcCoding coding, int64_t value)
{
	return coding == ORC_CODING_SIGNED ? orc_zigzag(value) : (uint64_t) value;
}

static uint64_t
difference(int64_t from, int64_t to)
{
	return (uint64_t) to - (uint64_t) from;
}

static unsigned
width_for(uint64_t value)
{
	return orc_code_width(orc_width_code(orc_bit_length(value)));
}

static uint8_t *
store_header(uint8_t *bytes, OrcRunKind kind, unsigned width, size_t count)
{
	*bytes++ = (uint8_t) (kind << 6 | orc_width_code(width) << 1 | (count - 1) >> 8);
	*bytes++ = (uint8_t) (count - 1);
	return bytes;
}

static uint8_t *
store_big_endian(uint8_t *bytes, uint64_t value, unsigned size)
{
	orc_store_big(bytes, value << (64 - size * 8));
	return bytes + size;
}

static void
write_progression(OrcOutput *output, OrcCoding coding, int64_t first, int64_t step, size_t count)
{
	uint8_t *bytes = orc_output_reserve(output, LONGEST_HEADERS);
	uint64_t stored = stored_form(coding, first);

	if (step == 0 && count <= ORC_LONGEST_SHORT_REPEAT)
	{
		unsigned size = (orc_bit_length(stored) + 7) / 8;

		*bytes++ = (uint8_t) ((size - 1) << 3 | (count - ORC_SHORTEST_REPEAT));
		bytes = store_big_endian(bytes, stored, size);
	}
	else
	{
		bytes = store_header(bytes, ORC_RUN_DELTA, 0, count);
		bytes = orc_store_varint(bytes, stored);
		bytes = orc_store_varint(bytes, orc_zigzag(step));
	}
	orc_output_commit(output, bytes);
}

static void
write_direct(OrcOutput *output, OrcCoding coding, const int64_t *values, size_t count,
			 unsigned width)
{
	uint8_t *bytes = orc_output_reserve(output, LONGEST_HEADERS + orc_packed_size(count, width));
	uint64_t zigzagged[ORC_LONGEST_RUN];
	const uint64_t *stored = (const uint64_t *) values;

	if (coding == ORC_CODING_SIGNED)
	{
		for (size_t i = 0; i < count; i++)
			zigzagged[i] = orc_zigzag(values[i]);
		stored = zigzagged;
	}
	bytes = store_header(bytes, ORC_RUN_DIRECT, width, count);
	orc_output_commit(output, orc_pack(bytes, stored, count, width));
}

/* A patched-base run.  Readers insist on a patch, so it has one that changes nothing. */
static void
write_offsets(OrcOutput *output, const int64_t *values, size_t count, int64_t base, unsigned width)
{
	uint8_t *bytes = orc_output_reserve(output, LONGEST_HEADERS + orc_packed_size(count, width));
	uint64_t magnitude = base < 0 ? difference(base, 0) : (uint64_t) base;
	unsigned base_size = orc_bit_length(magnitude) / 8 + 1;
	uint64_t offsets[ORC_LONGEST_RUN];

	for (size_t i = 0; i < count; i++)
		offsets[i] = difference(base, values[i]);
	bytes = store_header(bytes, ORC_RUN_PATCHED_BASE, width, count);
	*bytes++ = (uint8_t) ((base_size - 1) << 5); /* and patches of one bit */
	*bytes++ = 1;								 /* gaps of one bit, and one patch */
	bytes = store_big_endian(bytes, magnitude | (uint64_t) (base < 0) << (base_size * 8 - 1),
							 base_size);
	bytes = orc_pack(bytes, offsets, count, width);
	*bytes++ = 0;
	orc_output_commit(output, bytes);
}

/* The sizes of the steps, and their width.  Returns 0 unless all of them go one way. */
static unsigned
measure_deltas(const int64_t *values, size_t count, uint64_t *deltas)
{
	uint64_t direction = values[count - 1] < values[0] ? UINT64_MAX : 1;
	uint64_t all_bits = 2; /* a width of 1 has no code of its own here */

	for (size_t i = 1; i < count; i++)
	{
		deltas[i] = difference(values[i - 1], values[i]) * direction;
		if (deltas[i] >> 63)
			return 0;
		all_bits |= deltas[i];
	}
	return width_for(all_bits);
}

static void
write_deltas(OrcOutput *output, OrcCoding coding, const int64_t *values, size_t count,
			 const uint64_t *deltas, unsigned width)
{
	size_t start = 0;
	uint8_t *bytes;

	/* The first delta gives the direction, so the values before it go into a run of their own. */
	while (deltas[start + 1] == 0)
		start++;
	if (start > 0)
		orc_encode_repeats(output, coding, values[0], start);
	bytes = orc_output_reserve(output, LONGEST_HEADERS + orc_packed_size(count, width));
	bytes = store_header(bytes, ORC_RUN_DELTA, width, count - start);
	bytes = orc_store_varint(bytes, stored_form(coding, values[start]));
	bytes = orc_store_varint(bytes, orc_zigzag(values[start + 1] - values[start]));
	orc_output_commit(output, orc_pack(bytes, deltas + start + 2, count - start - 2, width));
}

static Extremes
find_extremes(const int64_t *values, size_t count)
{
	Extremes extremes = {values[0], values[0]};

#pragma GCC unroll 4
	for (size_t i = 1; i < count; i++)
	{
		extremes.minimum = ORC_MIN(extremes.minimum, values[i]);
		extremes.maximum = ORC_MAX(extremes.maximum, values[i]);
	}
	return extremes;
}

static void
write_literals(OrcOutput *output, OrcCoding coding, const int64_t *values, size_t count)
{
	Extremes extremes = find_extremes(values, count);
	uint64_t range = difference(extremes.minimum, extremes.maximum);
	unsigned width =
		width_for(stored_form(coding, extremes.minimum) | stored_form(coding, extremes.maximum));
	unsigned offset_width = width_for(range);
	uint64_t deltas[ORC_LONGEST_RUN];
	unsigned delta_width;

	/* The other forms cost about this many bits in headers.  Huge values get the simplest. */
	size_t overhead = width + 32;

	if (count < ORC_SHORTEST_REPEAT || width == 64)
	{
		write_direct(output, coding, values, count, width);
		return;
	}
	if (range == 0)
	{
		write_progression(output, coding, values[0], 0, count);
		return;
	}
	delta_width = measure_deltas(values, count, deltas);
	if (delta_width > 0 && delta_width < offset_width && values[count - 2] != values[0] &&
		count * delta_width + overhead < count * width)
		write_deltas(output, coding, values, count, deltas, delta_width);
	else if (count * offset_width + overhead < count * width)
		write_offsets(output, values, count, extremes.minimum, offset_width);
	else
		write_direct(output, coding, values, count, width);
}

void
orc_encode_repeats(OrcOutput *output, OrcCoding coding, int64_t value, size_t count)
{
	const int64_t pair[] = {value, value};

	while (count >= ORC_SHORTEST_REPEAT)
	{
		size_t length = ORC_MIN(count, ORC_LONGEST_RUN);

		write_progression(output, coding, value, 0, length);
		count -= length;
	}
	if (count > 0)
		write_direct(output, coding, pair, count, width_for(stored_form(coding, value)));
}

static bool
is_step(const int64_t *values, int64_t step)
{
	int64_t actual;

	return !__builtin_sub_overflow(values[1], values[0], &actual) && actual == step;
}

/*
 * Finds the first progression of at least "shortest" values that begins within one run's length.
 * Returns its length and sets *start, or returns 0.  Any such progression covers two consecutive
 * probes, so most values are never looked at.
 */
static size_t
find_progression(const int64_t *values, size_t count, size_t shortest, size_t *start)
{
	size_t stride = shortest / 2;

	for (size_t probe = 0; probe + stride < count && probe < ORC_LONGEST_RUN; probe += stride)
	{
		uint64_t step = difference(values[probe], values[probe + 1]);
		size_t first = probe;
		size_t end = probe + 1;

		if ((difference(values[probe], values[probe + stride]) ^ step * stride) |
			(difference(values[probe + 1], values[probe + 2]) ^ step))
			continue;
		while (first > 0 && is_step(values + first - 1, (int64_t) step))
			first--;
		while (end < ORC_MIN(count, first + ORC_LONGEST_RUN) &&
			   is_step(values + end - 1, (int64_t) step))
			end++;
		if (end - first >= shortest)
		{
			*start = first;
			return ORC_MIN(end - first, ORC_LONGEST_RUN);
		}
	}
	return 0;
}

static size_t
shortest_progression(const int64_t *values, size_t count)
{
	uint64_t all_bits = 0;
	size_t worthwhile;

	for (size_t i = 1; i < count; i += count / 16 + 1)
		all_bits |= orc_zigzag((int64_t) difference(values[0], values[i]));
	worthwhile = WORTHWHILE_BITS / orc_bit_length(all_bits);
	return ORC_MAX(ORC_MIN(worthwhile, count), SHORTEST_PROGRESSION);
}

void
orc_encode_integers(OrcOutput *output, OrcCoding coding, const int64_t *values, size_t count)
{
	size_t shortest = shortest_progression(values, count);

	while (count > 0)
	{
		size_t literals = ORC_MIN(count, ORC_LONGEST_RUN);
		size_t length = find_progression(values, count, shortest, &literals);

		if (literals > 0)
			write_literals(output, coding, values, literals);
		values += literals;
		if (length > 0)
			write_progression(output, coding, values[0], values[1] - values[0], length);
		values += length;
		count -= literals + length;
	}
}
