/*
 * writer.c
 *		Writes a file's stripes to its sink, and its tail from what it noted of them.
 */
#include "orc/writer.h"

#include <stdio.h>

#include "orc/codec.h"
#include "orc/stripe_writer.h"
#include "orc/type.h"

/* A generous guess at a reader's memory: this many times a stripe's vectors, plus the buffers. */
#define READER_FACTOR 3
#define READER_MEMORY_PER_COLUMN 16384

#define PADDING_PIECE 4096
#define FIELD_ID_TEXT_SIZE 12

typedef struct ColumnTotals
{
	const OrcType *type;
	OrcSummary summary;
	OrcBuffer strings;		 /* of the summary */
	uint64_t largest_stripe; /* the bytes of its vectors */
} ColumnTotals;

struct OrcWriter
{
	OrcEnv env;
	OrcSink sink;
	OrcChunking chunking;
	uint64_t size;
	uint64_t rows;
	uint32_t column_count;
	ColumnTotals *columns;

	/* Arrays for the tail, whose items are in the arena. */
	OrcArena arena;
	OrcBuffer stripes;			 /* Orc__Pb__Stripe pointers */
	OrcBuffer stripe_statistics; /* ProtobufCBinaryData */
	OrcBuffer items;			 /* Orc__Pb__UserItem pointers */
};

/* Returns the number of the column after this tree. */
static uint32_t
check_type(const OrcEnv *env, const OrcType *type, uint32_t number, int depth)
{
	uint32_t next = number + 1;

	if (depth > ORC_MAX_DEPTH)
		orc_fail(env, ORC_LIMIT, "types are nested more than %d deep", ORC_MAX_DEPTH);
	if (type->column != number || !orc_type_is_valid(type))
		orc_fail(env, ORC_UNSUPPORTED, "column %u has an invalid type", number);
	for (uint32_t i = 0; i < type->child_count; i++)
		next = check_type(env, type->children[i], next, depth + 1);
	return next;
}

static void
list_columns(OrcWriter *writer, const OrcType *type)
{
	writer->columns[type->column].type = type;
	for (uint32_t i = 0; i < type->child_count; i++)
		list_columns(writer, type->children[i]);
}

OrcWriter *
orc_writer_open(const OrcEnv *env, const OrcSink *sink, const OrcType *type, OrcChunking chunking)
{
	uint32_t column_count = check_type(env, type, 0, 1);
	OrcWriter *writer;

	if (!orc_codec_exists(chunking.compression))
		orc_fail(env, ORC_UNSUPPORTED, "compression kind %u is not supported",
				 chunking.compression);
	writer = orc_allocate_zero(env, sizeof(OrcWriter));
	writer->env = *env;
	writer->sink = *sink;
	writer->chunking = chunking;
	writer->arena.env = &writer->env;
	writer->column_count = column_count;
	writer->columns = orc_allocate_zero(env, column_count * sizeof(ColumnTotals));
	list_columns(writer, type);
	return writer;
}

/* A rope to go at the end of the file, which starts with the header if the file is empty. */
static OrcRope
start_rope(const OrcWriter *writer, OrcArena *arena)
{
	OrcRope rope = {0};

	if (writer->size == 0)
		orc_rope_append(&rope, arena, ORC_MAGIC, ORC_MAGIC_LENGTH);
	return rope;
}

static void
write_rope(OrcWriter *writer, OrcRope rope)
{
	orc_rope_write(&writer->env, rope, &writer->sink);
	writer->size += rope.length;
}

/* Notes what a reader needs to hold a stripe's "rows" rows of this column, and those below it. */
static void
note_vector_sizes(OrcWriter *writer, const OrcType *type, uint64_t rows,
				  const OrcSummary *summaries)
{
	ColumnTotals *column = &writer->columns[type->column];
	unsigned arrays = orc_type_arrays(type);
	uint64_t lengths = (uint64_t) summaries[type->column].sum;
	uint64_t size = rows * orc_type_row_size(type) + (arrays & ORC_USES_BYTES ? lengths : 0);

	if (rows > ORC_MAX_BATCH_VALUES)
		orc_fail(&writer->env, ORC_LIMIT, "column %u has more than %u values in one stripe",
				 type->column, ORC_MAX_BATCH_VALUES);
	column->largest_stripe = ORC_MAX(column->largest_stripe, size);
	for (uint32_t i = 0; i < type->child_count; i++)
		note_vector_sizes(writer, type->children[i], orc_type_shares_rows(type) ? rows : lengths,
						  summaries);
}

static void
note_statistics(OrcWriter *writer, OrcArena *arena, const OrcSummary *summaries)
{
	Orc__Pb__StripeStatistics message = ORC__PB__STRIPE_STATISTICS__INIT;
	ProtobufCBinaryData packed;

	message.n_columns = writer->column_count;
	message.columns = orc_arena_allocate(arena, message.n_columns * sizeof(ProtobufCBinaryData));
	for (uint32_t i = 0; i < writer->column_count; i++)
	{
		ColumnTotals *column = &writer->columns[i];

		message.columns[i] = orc_summary_pack(arena, &summaries[i], column->type);
		orc_summary_merge(&column->summary, column->type, &summaries[i]);
		orc_summary_keep_strings(&writer->env, &column->summary, column->type, &column->strings);
	}
	packed = orc_message_pack(&writer->arena, &message);
	orc_buffer_append(&writer->env, &writer->stripe_statistics, &packed, sizeof(packed));
}

static void
note_stripe(OrcWriter *writer, uint64_t offset, uint64_t rows, const OrcEncodedStripe *encoded)
{
	Orc__Pb__Stripe *stripe = orc_message_create(&writer->arena, &orc__pb__stripe__descriptor);

	stripe->has_offset = stripe->has_rows = true;
	stripe->has_index_length = stripe->has_data_length = stripe->has_footer_length = true;
	stripe->offset = offset;
	stripe->index_length = encoded->index.length;
	stripe->data_length = encoded->data.length;
	stripe->footer_length = encoded->footer.length;
	stripe->rows = rows;
	orc_buffer_append(&writer->env, &writer->stripes, &stripe, sizeof(Orc__Pb__Stripe *));
	writer->rows += rows;
}

void
orc_writer_add_stripe(OrcWriter *writer, const OrcVector *const *batches, size_t batch_count)
{
	const OrcType *type = writer->columns[0].type;
	OrcArena arena = {.env = &writer->env};
	OrcEncodedStripe encoded;
	uint64_t rows = 0;
	OrcRope rope;

	for (size_t i = 0; i < batch_count; i++)
		rows += batches[i]->count;
	if (rows == 0)
		return;
	if (rows > ORC_MAX_BATCH_VALUES)
		orc_fail(&writer->env, ORC_LIMIT, "stripe has more than %u rows", ORC_MAX_BATCH_VALUES);

	encoded = orc_encode_stripe(&arena, writer->chunking, type, writer->column_count, batches,
								batch_count, (uint32_t) rows);
	note_vector_sizes(writer, type, rows, encoded.summaries);
	note_statistics(writer, &arena, encoded.summaries);
	rope = start_rope(writer, &arena);
	note_stripe(writer, writer->size + rope.length, rows, &encoded);

	orc_rope_join(&rope, encoded.index);
	orc_rope_join(&rope, encoded.data);
	orc_rope_join(&rope, encoded.footer);
	write_rope(writer, rope);
	orc_arena_free(&arena);
}

void
orc_writer_add_metadata(OrcWriter *writer, const char *key, const void *value, size_t length)
{
	Orc__Pb__UserItem *item = orc_message_create(&writer->arena, &orc__pb__user_item__descriptor);

	item->key = orc_arena_copy_string(&writer->arena, key);
	item->has_value = true;
	item->value.len = length;
	item->value.data = orc_arena_allocate(&writer->arena, length);
	if (length > 0)
		memcpy(item->value.data, value, length);
	orc_buffer_append(&writer->env, &writer->items, &item, sizeof(Orc__Pb__UserItem *));
}

static Orc__Pb__Type *
describe_type(OrcArena *arena, const OrcType *type)
{
	Orc__Pb__Type *message = orc_message_create(arena, &orc__pb__type__descriptor);

	message->has_kind = true;
	message->kind = type->kind;
	message->has_length = type->kind == ORC_CHAR || type->kind == ORC_VARCHAR;
	message->length = type->length;
	message->has_precision = message->has_scale = type->kind == ORC_DECIMAL;
	message->precision = type->precision;
	message->scale = type->scale;

	message->n_children = type->child_count;
	message->children = orc_arena_allocate(arena, message->n_children * sizeof(uint32_t));
	message->n_names = type->kind == ORC_STRUCT ? type->child_count : 0;
	message->names = orc_arena_allocate(arena, message->n_names * sizeof(char *));
	for (size_t i = 0; i < message->n_children; i++)
		message->children[i] = type->children[i]->column;
	for (size_t i = 0; i < message->n_names; i++)
		message->names[i] = (char *) type->children[i]->name;

	if (type->field_id != 0)
	{
		Orc__Pb__Attribute *attribute = orc_message_create(arena, &orc__pb__attribute__descriptor);

		attribute->key = ORC_FIELD_ID_KEY;
		attribute->value = orc_arena_allocate(arena, FIELD_ID_TEXT_SIZE);
		(void) snprintf(attribute->value, FIELD_ID_TEXT_SIZE, "%d", type->field_id);
		message->n_attributes = 1;
		message->attributes = orc_arena_allocate(arena, sizeof(Orc__Pb__Attribute *));
		message->attributes[0] = attribute;
	}
	return message;
}

static OrcRope
encode_footer(OrcWriter *writer, OrcOutput *output, uint64_t content_length)
{
	Orc__Pb__Footer footer = ORC__PB__FOOTER__INIT;
	size_t count = writer->column_count;

	footer.has_header_length = footer.has_content_length = footer.has_rows = true;
	footer.has_row_group_rows = footer.has_writer = footer.has_calendar = true;
	footer.header_length = ORC_MAGIC_LENGTH;
	footer.content_length = content_length;
	footer.rows = writer->rows;
	footer.row_group_rows = writer->chunking.row_group_rows;
	footer.writer = ORC_WRITER_ACID_HIVE;
	footer.calendar = ORC_CALENDAR_PROLEPTIC;
	footer.software = "acid_hive";
	footer.n_stripes = writer->stripes.size / sizeof(Orc__Pb__Stripe *);
	footer.stripes = (Orc__Pb__Stripe **) writer->stripes.bytes;
	footer.n_items = writer->items.size / sizeof(Orc__Pb__UserItem *);
	footer.items = (Orc__Pb__UserItem **) writer->items.bytes;

	footer.n_types = footer.n_statistics = count;
	footer.types = orc_arena_allocate(&writer->arena, count * sizeof(Orc__Pb__Type *));
	footer.statistics = orc_arena_allocate(&writer->arena, count * sizeof(ProtobufCBinaryData));
	for (size_t i = 0; i < count; i++)
	{
		const ColumnTotals *column = &writer->columns[i];

		footer.types[i] = describe_type(&writer->arena, column->type);
		footer.statistics[i] = orc_summary_pack(&writer->arena, &column->summary, column->type);
	}
	return orc_output_message(output, &footer);
}

static void
append_postscript(OrcWriter *writer, OrcRope *rope, uint64_t metadata_length,
				  uint64_t footer_length)
{
	Orc__Pb__PostScript postscript = ORC__PB__POST_SCRIPT__INIT;
	uint32_t version[] = {0, 12};
	ProtobufCBinaryData packed;
	uint8_t length;

	postscript.has_footer_length = postscript.has_metadata_length = true;
	postscript.has_compression = postscript.has_chunk_size = postscript.has_writer_version = true;
	postscript.footer_length = footer_length;
	postscript.metadata_length = metadata_length;
	postscript.compression = writer->chunking.compression;
	postscript.chunk_size = writer->chunking.size;
	postscript.n_version = ORC_LENGTH_OF(version);
	postscript.version = version;
	postscript.writer_version = ORC_FIRST_WRITER_VERSION;
	postscript.magic = ORC_MAGIC;

	packed = orc_message_pack(&writer->arena, &postscript);
	length = (uint8_t) packed.len;
	orc_rope_append(rope, &writer->arena, packed.data, packed.len);
	orc_rope_append(rope, &writer->arena, &length, 1);
}

/* The least size at which the limits of format.h let this file be read. */
static uint64_t
smallest_readable_size(const OrcWriter *writer, const Orc__Pb__Metadata *metadata)
{
	uint64_t memory = protobuf_c_message_get_packed_size(&metadata->base) * READER_FACTOR;
	uint64_t for_memory;
	uint64_t for_rows;

	for (uint32_t i = 0; i < writer->column_count; i++)
		memory += writer->columns[i].largest_stripe * READER_FACTOR + READER_MEMORY_PER_COLUMN;
	for_memory = memory > ORC_FREE_MEMORY ? (memory - ORC_FREE_MEMORY) / ORC_MEMORY_PER_BYTE : 0;
	for_rows =
		writer->rows > ORC_FREE_ROWS ? (writer->rows - ORC_FREE_ROWS) / ORC_ROWS_PER_BYTE : 0;
	return ORC_MAX(for_memory, for_rows);
}

static void
free_writer(OrcWriter *writer)
{
	OrcEnv env = writer->env;

	for (uint32_t i = 0; i < writer->column_count; i++)
		orc_buffer_free(&env, &writer->columns[i].strings);
	orc_buffer_free(&env, &writer->stripes);
	orc_buffer_free(&env, &writer->stripe_statistics);
	orc_buffer_free(&env, &writer->items);
	orc_arena_free(&writer->arena);
	orc_release(&env, writer->columns);
	orc_release(&env, writer);
}

void
orc_writer_finish(OrcWriter *writer)
{
	static const uint8_t padding[PADDING_PIECE];
	OrcOutput output = {.arena = &writer->arena, .chunking = writer->chunking};
	Orc__Pb__Metadata metadata = ORC__PB__METADATA__INIT;
	OrcRope rope = start_rope(writer, &writer->arena);
	uint64_t smallest;
	OrcRope footer;
	OrcRope statistics;

	metadata.n_stripes = writer->stripe_statistics.size / sizeof(ProtobufCBinaryData);
	metadata.stripes = (ProtobufCBinaryData *) writer->stripe_statistics.bytes;
	smallest = smallest_readable_size(writer, &metadata);
	while (writer->size + rope.length < smallest)
		orc_rope_append(&rope, &writer->arena, padding, sizeof(padding));

	statistics = orc_output_message(&output, &metadata);
	footer = encode_footer(writer, &output, writer->size + rope.length);
	orc_rope_join(&rope, statistics);
	orc_rope_join(&rope, footer);
	append_postscript(writer, &rope, statistics.length, footer.length);
	write_rope(writer, rope);
	orc_output_free(&output);
	free_writer(writer);
}
