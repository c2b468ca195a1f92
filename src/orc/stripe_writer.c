/*
 * stripe_writer.c
 *		Turns vectors into the streams, row indexes and footer of a stripe.
 */
#include "orc/stripe_writer.h"

#include "orc/bits.h"
#include "orc/decimal.h"
#include "orc/dictionary.h"
#include "orc/encoder.h"
#include "orc/timestamp.h"
#include "orc/type.h"

#define MOST_DATA_STREAMS 4 /* of one column */

/* One row group of the current column. */
typedef struct Group
{
	OrcPositionList positions;
	uint64_t rows; /* that its parent has */
	OrcSummary summary;
} Group;

typedef struct Column
{
	const OrcType *type;
	const OrcSlice *slices;
	size_t slice_count;
} Column;

typedef struct StripeWriter
{
	const OrcEnv *env;
	OrcArena *arena;
	OrcEncodedStripe result;
	Orc__Pb__StripeFooter footer; /* its streams begin with every column's index */

	/* Used by one column after another. */
	uint32_t group_count;
	Group *groups;
	OrcGatherer gatherer;
	OrcOutput data;
	OrcOutput extra;
	OrcBuffer bitmap;
	uint64_t bit_count;
	OrcArena index_arena;
} StripeWriter;

static _Noreturn void
fail_vector(const StripeWriter *writer, const OrcType *type)
{
	orc_fail(writer->env, ORC_CORRUPT, "vector of column %u does not match its parent",
			 type->column);
}

static Orc__Pb__Stream *
describe_stream(StripeWriter *writer, const OrcType *type, OrcStreamKind kind, OrcRope rope)
{
	Orc__Pb__Stream *stream = orc_message_create(writer->arena, &orc__pb__stream__descriptor);

	stream->has_kind = stream->has_column = stream->has_length = true;
	stream->kind = kind;
	stream->column = type->column;
	stream->length = rope.length;
	return stream;
}

/* Empty streams are listed too, because other readers require them. */
static void
finish_stream(StripeWriter *writer, const OrcType *type, OrcStreamKind kind, OrcOutput *output)
{
	OrcRope rope = orc_output_finish(output);

	writer->footer.streams[writer->footer.n_streams++] = describe_stream(writer, type, kind, rope);
	orc_rope_join(&writer->result.data, rope);
}

static void
start_bitmap(StripeWriter *writer, const Column *column)
{
	size_t size = 1;

	for (size_t i = 0; i < column->slice_count; i++)
		size += column->slices[i].count / 8 + 1;
	memset(orc_buffer_reserve(writer->env, &writer->bitmap, size), 0, size);
	writer->bit_count = 0;
}

static inline void
set_bit(uint8_t *bitmap, uint64_t index, bool bit)
{
	bitmap[index / 8] |= (uint8_t) (bit << (7 - index % 8));
}

/* Bits run on from group to group, so a position ends with the group's offset in its byte. */
static void
write_bitmap(StripeWriter *writer, const OrcType *type, OrcStreamKind kind)
{
	uint64_t start = 0;

	for (uint32_t i = 0; i < writer->group_count; i++)
	{
		Group *group = &writer->groups[i];
		uint64_t end = start + (kind == ORC_STREAM_PRESENT ? group->rows : group->summary.values);
		uint64_t end_byte = i + 1 < writer->group_count ? end / 8 : (end + 7) / 8;

		orc_output_position(&writer->data, ORC_CODING_BITS, &group->positions);
		group->positions.numbers[group->positions.count++] = start % 8;
		orc_encode_bytes(&writer->data, writer->bitmap.bytes + start / 8, end_byte - start / 8);
		start = end;
	}
	finish_stream(writer, type, kind, &writer->data);
}

static bool
may_hide_rows(const OrcVector *parent)
{
	return parent != NULL && (parent->has_nulls || parent->type->kind == ORC_UNION);
}

static bool
is_hidden(const OrcSlice *slice, uint32_t row)
{
	return orc_vector_is_null(slice->parent, row) ||
		   (slice->parent->type->kind == ORC_UNION && slice->parent->ints[row] != slice->variant);
}

static void
mark_present(StripeWriter *writer, const OrcSlice *slice)
{
	Group *group = &writer->groups[slice->group];
	bool may_hide = may_hide_rows(slice->parent);
	const uint8_t *nulls = slice->vector->has_nulls ? slice->vector->nulls : NULL;
	uint8_t *bitmap = writer->bitmap.bytes;
	uint64_t next = writer->bit_count;
	uint64_t values = 0;

	for (uint32_t row = slice->first; row < slice->first + slice->count; row++)
	{
		bool is_present = nulls == NULL || !nulls[row];

		if (!may_hide || !is_hidden(slice, row))
			set_bit(bitmap, next++, is_present);
		else if (is_present)
			fail_vector(writer, slice->vector->type);
		values += is_present;
	}
	group->rows += next - writer->bit_count;
	group->summary.values += values;
	group->summary.has_nulls = group->summary.values < group->rows;
	writer->bit_count = next;
	orc_check_interrupts(writer->env);
}

/* Counts each group's values, writes PRESENT if there is a null, and returns the total. */
static uint64_t
write_present(StripeWriter *writer, const Column *column)
{
	bool may_have_nulls = false;
	uint64_t values = 0;

	for (size_t i = 0; i < column->slice_count; i++)
		may_have_nulls |=
			column->slices[i].vector->has_nulls || may_hide_rows(column->slices[i].parent);
	if (may_have_nulls)
		start_bitmap(writer, column);
	for (size_t i = 0; i < column->slice_count; i++)
	{
		if (may_have_nulls)
			mark_present(writer, &column->slices[i]);
		else
			writer->groups[column->slices[i].group].summary.values += column->slices[i].count;
	}
	for (uint32_t i = 0; i < writer->group_count; i++)
		values += writer->groups[i].summary.values;
	if (may_have_nulls && values < writer->bit_count)
		write_bitmap(writer, column->type, ORC_STREAM_PRESENT);
	return values;
}

static void
write_booleans(StripeWriter *writer, const Column *column)
{
	const OrcValues *values;

	start_bitmap(writer, column);
	orc_gather_start(&writer->gatherer, column->slices, column->slice_count);
	for (uint32_t group = 0; group < writer->group_count; group++)
		while ((values = orc_gather(&writer->gatherer, group)) != NULL)
		{
			orc_summary_add(&writer->groups[group].summary, column->type, values);
			for (size_t i = 0; i < values->count; i++)
				set_bit(writer->bitmap.bytes, writer->bit_count++, values->ints[i] != 0);
		}
	write_bitmap(writer, column->type, ORC_STREAM_DATA);
}

static void
encode_small_integers(OrcOutput *output, const OrcValues *values)
{
	uint8_t *bytes = (uint8_t *) values->ints;

	for (size_t i = 0; i < values->count; i++)
		bytes[i] = (uint8_t) values->ints[i];
	orc_encode_bytes(output, bytes, values->count);
}

/* Also rounds the values of a float column, so that its statistics are about what is stored. */
static void
encode_reals(OrcOutput *output, OrcKind kind, const OrcValues *values)
{
	size_t size = kind == ORC_FLOAT ? sizeof(float) : sizeof(double);
	uint8_t *bytes = orc_output_reserve(output, values->count * size);

	for (size_t i = 0; i < values->count; i++, bytes += size)
	{
		uint64_t bits;

		if (kind == ORC_FLOAT)
		{
			float single = (float) values->doubles[i];
			uint32_t single_bits;

			memcpy(&single_bits, &single, sizeof(single));
			bits = single_bits;
			values->doubles[i] = single;
		}
		else
			memcpy(&bits, &values->doubles[i], sizeof(bits));
		orc_store_little(bytes, bits);
	}
	orc_output_commit(output, bytes);
}

/* Neighbours in a vector are neighbours in memory, and are copied together. */
static void
encode_strings(OrcOutput *output, const OrcString *strings, size_t count)
{
	for (size_t i = 0; i < count;)
	{
		OrcString joined = strings[i++];

		while (i < count && strings[i].bytes == joined.bytes + joined.length)
			joined.length += strings[i++].length;
		orc_output_append_string(output, joined.bytes, joined.length);
	}
}

static void
encode_values(StripeWriter *writer, const OrcType *type, const OrcValues *values,
			  OrcSummary *summary)
{
	OrcOutput *data = &writer->data;
	OrcOutput *extra = &writer->extra;
	unsigned arrays = orc_type_arrays(type);

	if (arrays & ORC_USES_DOUBLES)
	{
		encode_reals(data, type->kind, values);
		orc_summary_add(summary, type, values);
		return;
	}
	orc_summary_add(summary, type, values);
	if (type->kind == ORC_BYTE || type->kind == ORC_UNION)
		encode_small_integers(data, values);
	else if (type->kind == ORC_DECIMAL)
	{
		if (arrays & ORC_USES_WIDE)
			orc_encode_wide_decimals(data, values->wide, values->count);
		else
			orc_encode_narrow_decimals(data, values->ints, values->count);
		orc_encode_repeats(extra, ORC_CODING_SIGNED, type->scale, values->count);
	}
	else if (arrays & ORC_USES_NANOS)
	{
		for (size_t i = 0; i < values->count; i++)
			values->nanos[i] = orc_timestamp_encode(&values->ints[i], (int32_t) values->nanos[i]);
		orc_encode_integers(data, ORC_CODING_SIGNED, values->ints, values->count);
		orc_encode_integers(extra, ORC_CODING_UNSIGNED, values->nanos, values->count);
	}
	else if (arrays & ORC_USES_OFFSETS)
	{
		if (arrays & ORC_USES_BYTES)
			encode_strings(data, values->strings, values->count);
		orc_encode_integers(extra, ORC_CODING_UNSIGNED, values->ints, values->count);
	}
	else
		orc_encode_integers(data, ORC_CODING_SIGNED, values->ints, values->count);
}

static void
write_values(StripeWriter *writer, const Column *column, OrcLayout layout)
{
	const OrcValues *values;

	orc_gather_start(&writer->gatherer, column->slices, column->slice_count);
	for (uint32_t i = 0; i < writer->group_count; i++)
	{
		Group *group = &writer->groups[i];

		orc_output_position(&writer->data, layout.data, &group->positions);
		orc_output_position(&writer->extra, layout.extra, &group->positions);
		while ((values = orc_gather(&writer->gatherer, i)) != NULL)
			encode_values(writer, column->type, values, &group->summary);
	}
	if (layout.data != ORC_CODING_ABSENT)
		finish_stream(writer, column->type, ORC_STREAM_DATA, &writer->data);
	if (layout.extra != ORC_CODING_ABSENT)
		finish_stream(writer, column->type, layout.extra_kind, &writer->extra);
}

static bool
fill_dictionary(StripeWriter *writer, const Column *column, OrcDictionary *dictionary)
{
	const OrcValues *values;

	orc_gather_start(&writer->gatherer, column->slices, column->slice_count);
	for (uint32_t group = 0; group < writer->group_count; group++)
		while ((values = orc_gather(&writer->gatherer, group)) != NULL)
			if (!orc_dictionary_add(dictionary, values->strings, values->count))
				return false;
	orc_dictionary_sort(dictionary);
	return true;
}

/* Takes no more codes than the gatherer has room for. */
static void
encode_codes(StripeWriter *writer, const OrcDictionary *dictionary, const uint32_t *codes,
			 size_t count, OrcSummary *summary)
{
	int64_t *widened = writer->gatherer.values.ints;
	const OrcDictionaryEntry *entries = dictionary->entries;
	uint32_t least = codes[0];
	uint32_t greatest = codes[0];
	uint64_t total_length = 0;

	for (size_t i = 0; i < count; i++)
	{
		widened[i] = codes[i];
		least = ORC_MIN(least, codes[i]);
		greatest = ORC_MAX(greatest, codes[i]);
		total_length += entries[codes[i]].string.length;
	}
	orc_summary_add_strings(summary, entries[least].string, entries[greatest].string, total_length);
	orc_encode_integers(&writer->data, ORC_CODING_UNSIGNED, widened, count);
}

static void
write_dictionary(StripeWriter *writer, const OrcType *type, const OrcDictionary *dictionary)
{
	size_t capacity = writer->gatherer.capacity;
	int64_t *lengths = writer->gatherer.values.ints;
	const uint32_t *codes = dictionary->codes;

	for (uint32_t i = 0; i < writer->group_count; i++)
	{
		Group *group = &writer->groups[i];
		uint64_t count = group->summary.values;

		orc_output_position(&writer->data, ORC_CODING_UNSIGNED, &group->positions);
		for (size_t done = 0; done < count; done += capacity)
			encode_codes(writer, dictionary, codes + done, ORC_MIN(count - done, capacity),
						 &group->summary);
		codes += count;
	}
	finish_stream(writer, type, ORC_STREAM_DATA, &writer->data);

	for (size_t done = 0; done < dictionary->size; done += capacity)
	{
		size_t count = ORC_MIN(dictionary->size - done, capacity);

		for (size_t i = 0; i < count; i++)
		{
			OrcString string = dictionary->entries[done + i].string;

			orc_output_append_string(&writer->data, string.bytes, string.length);
			lengths[i] = (int64_t) string.length;
		}
		orc_encode_integers(&writer->extra, ORC_CODING_UNSIGNED, lengths, count);
	}
	finish_stream(writer, type, ORC_STREAM_LENGTH, &writer->extra);
	finish_stream(writer, type, ORC_STREAM_DICTIONARY, &writer->data);
}

/* Returns the size of the dictionary, or 0 if it did not pay and nothing was written. */
static uint32_t
try_dictionary(StripeWriter *writer, const Column *column, uint64_t values)
{
	OrcDictionary dictionary;
	bool pays = orc_dictionary_start(&dictionary, writer->env, values) &&
				fill_dictionary(writer, column, &dictionary);

	if (pays)
		write_dictionary(writer, column->type, &dictionary);
	orc_dictionary_free(&dictionary);
	return pays ? dictionary.size : 0;
}

static void
write_streams(StripeWriter *writer, const Column *column)
{
	Orc__Pb__Encoding *encoding = orc_message_create(writer->arena, &orc__pb__encoding__descriptor);
	OrcKind kind = column->type->kind;
	OrcLayout layout = orc_layout(kind, false);
	uint64_t values = write_present(writer, column);

	writer->footer.encodings[column->type->column] = encoding;
	encoding->has_kind = true;
	if (layout.data == ORC_CODING_SIGNED || layout.extra != ORC_CODING_ABSENT)
		encoding->kind = ORC_ENCODING_V2;
	if (kind == ORC_STRING || kind == ORC_VARCHAR || kind == ORC_CHAR)
		encoding->dictionary_size = try_dictionary(writer, column, values);

	if (encoding->dictionary_size > 0)
	{
		encoding->kind |= ORC_ENCODING_DICTIONARY;
		encoding->has_dictionary_size = true;
	}
	else if (kind == ORC_BOOLEAN)
		write_booleans(writer, column);
	else if (kind != ORC_STRUCT)
		write_values(writer, column, layout);
}

static void
write_index(StripeWriter *writer, const OrcType *type)
{
	OrcArena *arena = &writer->index_arena;
	Orc__Pb__RowIndex index = ORC__PB__ROW_INDEX__INIT;
	OrcRope rope;

	index.n_groups = writer->group_count;
	index.groups = orc_arena_allocate(arena, index.n_groups * sizeof(Orc__Pb__RowGroup *));
	for (uint32_t i = 0; i < writer->group_count; i++)
	{
		Group *group = &writer->groups[i];
		Orc__Pb__RowGroup *entry = orc_message_create(arena, &orc__pb__row_group__descriptor);

		entry->n_positions = group->positions.count;
		entry->positions = group->positions.numbers;
		entry->has_statistics = true;
		entry->statistics = orc_summary_pack(arena, &group->summary, type);
		index.groups[i] = entry;
		orc_summary_merge(&writer->result.summaries[type->column], type, &group->summary);
	}
	rope = orc_output_message(&writer->data, &index);
	writer->footer.streams[type->column] =
		describe_stream(writer, type, ORC_STREAM_ROW_INDEX, rope);
	orc_rope_join(&writer->result.index, rope);
	orc_arena_reset(arena);
}

/* The rows of a child that go with a slice.  There are none if the slice is all null. */
static OrcSlice
slice_child(const StripeWriter *writer, const OrcSlice *slice, uint32_t child)
{
	const OrcVector *vector = slice->vector;
	OrcSlice result = {
		vector->children[child], vector, child, slice->first, slice->count, slice->group};

	if (!orc_type_shares_rows(vector->type))
	{
		result.parent = NULL;
		result.first = (uint32_t) vector->offsets[slice->first];
		result.count = (uint32_t) vector->offsets[slice->first + slice->count] - result.first;
	}
	else if (vector->has_nulls && memchr(vector->nulls + slice->first, 0, slice->count) == NULL)
		result.count = 0;
	if (result.count > 0 && (uint64_t) result.first + result.count > result.vector->count)
		fail_vector(writer, result.vector->type);
	return result;
}

static void
write_column(StripeWriter *writer, const Column *column)
{
	const OrcType *type = column->type;
	OrcSlice *slices;

	orc_check_interrupts(writer->env);
	memset(writer->groups, 0, writer->group_count * sizeof(Group));
	write_streams(writer, column);
	write_index(writer, type);
	if (type->child_count == 0)
		return;

	slices = orc_allocate(writer->env, column->slice_count * sizeof(OrcSlice));
	for (uint32_t i = 0; i < type->child_count; i++)
	{
		Column child = {type->children[i], slices, 0};

		for (size_t j = 0; j < column->slice_count; j++)
		{
			slices[child.slice_count] = slice_child(writer, &column->slices[j], i);
			child.slice_count += slices[child.slice_count].count > 0;
		}
		write_column(writer, &child);
	}
	orc_release(writer->env, slices);
}

/* Cuts the batches where row groups end. */
static Column
slice_batches(StripeWriter *writer, const OrcType *type, const OrcVector *const *batches,
			  size_t batch_count)
{
	OrcSlice *slices =
		orc_arena_allocate(writer->arena, (batch_count + writer->group_count) * sizeof(OrcSlice));
	uint32_t group_rows = writer->data.chunking.row_group_rows;
	size_t slice_count = 0;
	uint32_t row = 0;

	for (size_t i = 0; i < batch_count; i++)
		for (uint32_t first = 0; first < batches[i]->count;)
		{
			uint32_t count = ORC_MIN(batches[i]->count - first, group_rows - row % group_rows);

			slices[slice_count++] = (OrcSlice){
				.vector = batches[i],
				.first = first,
				.count = count,
				.group = row / group_rows,
			};
			first += count;
			row += count;
		}
	return (Column){type, slices, slice_count};
}

OrcEncodedStripe
orc_encode_stripe(OrcArena *arena, OrcChunking chunking, const OrcType *type, uint32_t column_count,
				  const OrcVector *const *batches, size_t batch_count, uint32_t rows)
{
	StripeWriter writer = {
		.env = arena->env,
		.arena = arena,
		.footer = ORC__PB__STRIPE_FOOTER__INIT,
		.group_count = (rows - 1) / chunking.row_group_rows + 1,
		.gatherer = {.env = arena->env},
		.data = {.arena = arena, .chunking = chunking},
		.extra = {.arena = arena, .chunking = chunking},
		.index_arena = {.env = arena->env},
	};
	size_t columns = column_count;
	Column root = slice_batches(&writer, type, batches, batch_count);

	writer.groups = orc_arena_allocate(arena, writer.group_count * sizeof(Group));
	writer.result.summaries = orc_arena_allocate_zero(arena, columns * sizeof(OrcSummary));
	writer.footer.n_streams = writer.footer.n_encodings = columns;
	writer.footer.streams =
		orc_arena_allocate(arena, columns * (1 + MOST_DATA_STREAMS) * sizeof(Orc__Pb__Stream *));
	writer.footer.encodings = orc_arena_allocate(arena, columns * sizeof(Orc__Pb__Encoding *));
	writer.footer.time_zone = "UTC";

	write_column(&writer, &root);
	writer.result.footer = orc_output_message(&writer.data, &writer.footer);

	orc_output_free(&writer.data);
	orc_output_free(&writer.extra);
	orc_buffer_free(writer.env, &writer.gatherer.memory);
	orc_buffer_free(writer.env, &writer.bitmap);
	orc_arena_free(&writer.index_arena);
	return writer.result;
}
