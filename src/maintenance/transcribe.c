/*
 * transcribe.c
 *		Copies rows from one file to another as column vectors, without making Datums of them.
 *
 * What a stored value means depends only on its ORC type and its column's present type, so a copy
 * in a column of the same ORC type means the same.
 */
#include "postgres.h"

#include "maintenance/transcribe.h"

static bool
is_same_flat_type(const OrcType *a, const OrcType *b)
{
	return a->kind == b->kind && a->field_id == b->field_id && a->length == b->length &&
		   a->precision == b->precision && a->scale == b->scale && a->child_count == 0 &&
		   b->child_count == 0 && a->kind != ORC_STRUCT;
}

bool
can_transcribe(const EventReader *reader, const EventWriter *writer)
{
	const OrcType *from = reader->row_type;
	const OrcType *to = event_writer_type(writer)->children[EVENT_ROW];

	if (from->child_count != to->child_count)
		return false;
	for (uint32 i = 0; i < to->child_count; i++)
	{
		if (!is_same_flat_type(from->children[i], to->children[i]))
			return false;
	}
	return true;
}

static void
append_strings(const OrcEnv *env, OrcVector *to, const OrcVector *from, const uint16 *rows,
			   uint32 count)
{
	uint64 end = to->offsets[to->count];

	for (uint32 i = 0; i < count; i++)
	{
		if (!orc_vector_is_null(from, rows[i]))
		{
			size_t length;
			const char *bytes = orc_vector_string(from, rows[i], &length);

			if (unlikely(end + length > to->bytes_capacity))
				orc_vector_reserve_bytes(env, to, end + length);
			if (length > 0)
				memcpy(to->bytes + end, bytes, length);
			end += length;
		}
		to->offsets[to->count + i + 1] = end;
	}
}

static void
append_values(const OrcEnv *env, OrcVector *to, const OrcVector *from, const uint16 *rows,
			  uint32 count)
{
	uint32 first = to->count;

	orc_vector_reserve(env, to, first + count);
	for (uint32 i = 0; from->has_nulls && i < count; i++)
	{
		to->nulls[first + i] = from->nulls[rows[i]];
		to->has_nulls |= from->nulls[rows[i]];
	}
	for (uint32 i = 0; to->ints && i < count; i++)
		to->ints[first + i] = from->ints[rows[i]];
	for (uint32 i = 0; to->nanos && i < count; i++)
		to->nanos[first + i] = from->nanos[rows[i]];
	for (uint32 i = 0; to->doubles && i < count; i++)
		to->doubles[first + i] = from->doubles[rows[i]];
	for (uint32 i = 0; to->wide && i < count; i++)
		to->wide[first + i] = from->wide[rows[i]];
	if (to->bytes)
		append_strings(env, to, from, rows, count);
	to->count += count;
}

/* To a struct, but not to its fields. */
static void
append_present(const OrcEnv *env, OrcVector *to, uint32 count)
{
	orc_vector_reserve(env, to, to->count + count);
	to->count += count;
}

void
transcribe_rows(EventReader *reader, EventWriter *writer, const uint16 *rows, uint32 count)
{
	EventBuffer *buffer = event_writer_buffer(writer);

	while (count > 0)
	{
		OrcVector *events;
		OrcVector *row;
		uint32 taken;

		event_writer_make_room(writer);
		events = event_buffer_begin_row(buffer);
		row = events->children[EVENT_ROW];
		taken = Min(count, BATCH_ROWS - events->count);

		append_present(buffer->env, events, taken);
		for (EventField field = 0; field < EVENT_ROW; field++)
			append_values(buffer->env, events->children[field],
						  event_reader_event_field(reader, field), rows, taken);
		append_present(buffer->env, row, taken);
		for (uint32 i = 0; i < row->type->child_count; i++)
			append_values(buffer->env, row->children[i], event_reader_row_field(reader, (int) i),
						  rows, taken);

		for (uint32 i = 0; i < taken; i++)
			event_buffer_end_row(buffer);
		rows += taken;
		count -= taken;
	}
}
