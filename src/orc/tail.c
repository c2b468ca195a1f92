/*
 * tail.c
 *		Opens a file: reads its postscript and footer, and checks all that later code relies on.
 */
#include "orc/tail.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "orc/codec.h"
#include "orc/type.h"

#define SMALL_FILE 65536 /* is read whole */
#define TAIL_READ 16384
#define DEFAULT_CHUNK_SIZE 262144
#define LARGEST_CHUNK_SIZE (1 << 23)

/* Hive 0.11 had decimals with no precision, which later versions of Hive read like this. */
#define UNBOUNDED_DECIMAL_SCALE 18

/* Takes "length" bytes off the end of what is not yet accounted for. */
static OrcRange
take_from_end(const OrcFile *file, uint64_t *end, uint64_t length)
{
	if (length > *end - ORC_MAGIC_LENGTH)
		orc_fail(file->env, ORC_CORRUPT, "file is shorter than its tail says");
	*end -= length;
	return (OrcRange){*end, length};
}

static bool
has_magic(const OrcFile *file, const Orc__Pb__PostScript *postscript)
{
	char header[ORC_MAGIC_LENGTH];

	if (postscript->magic)
		return strcmp(postscript->magic, ORC_MAGIC) == 0;
	/* The first version of ORC had it at the start only. */
	file->source.read(file->source.file, 0, header, sizeof(header));
	return memcmp(header, ORC_MAGIC, sizeof(header)) == 0;
}

static void
check_compression(const OrcFile *file, uint32_t compression)
{
	if (compression == ORC_COMPRESSION_LZO || compression == ORC_COMPRESSION_BROTLI)
		orc_fail(file->env, ORC_UNSUPPORTED,
				 "ORC with %s compression is not supported, only zlib, zstd, lz4 and snappy",
				 compression == ORC_COMPRESSION_LZO ? "LZO" : "Brotli");
	if (!orc_codec_exists(compression))
		orc_fail(file->env, ORC_UNSUPPORTED, "compression kind %u is not supported", compression);
}

static const Orc__Pb__PostScript *
read_postscript(OrcReader *reader, uint64_t *end)
{
	OrcFile *file = &reader->file;
	size_t size = *end <= SMALL_FILE ? *end : TAIL_READ;
	uint8_t *tail = orc_buffer_reserve(file->env, &file->tail, size);
	const Orc__Pb__PostScript *postscript;
	size_t length;

	if (size <= ORC_MAGIC_LENGTH)
		orc_fail(file->env, ORC_CORRUPT, "file is too short to be ORC");
	file->source.read(file->source.file, *end - size, tail, size);
	file->tail.size = size;

	length = tail[size - 1];
	take_from_end(file, end, length + 1);
	postscript = orc_message_parse(&reader->arena, &orc__pb__post_script__descriptor,
								   (ProtobufCBinaryData){length, tail + size - 1 - length});
	if (!postscript->has_footer_length || !has_magic(file, postscript))
		orc_fail(file->env, ORC_CORRUPT, "file does not end as an ORC file does");
	if (postscript->n_version > 0 && postscript->version[0] != 0)
		orc_fail(file->env, ORC_UNSUPPORTED, "format version %u is not supported",
				 postscript->version[0]);
	check_compression(file, postscript->compression);

	file->compression = (OrcCompression) postscript->compression;
	file->chunk_size = postscript->has_chunk_size ? postscript->chunk_size : DEFAULT_CHUNK_SIZE;
	if (file->compression != ORC_NONE &&
		(file->chunk_size == 0 || file->chunk_size > LARGEST_CHUNK_SIZE))
		orc_fail(file->env, ORC_CORRUPT, "compression chunk size %zu is invalid", file->chunk_size);
	return postscript;
}

static int32_t
find_field_id(const Orc__Pb__Type *stored)
{
	for (size_t i = 0; i < stored->n_attributes; i++)
	{
		const Orc__Pb__Attribute *attribute = stored->attributes[i];

		if (attribute->key && attribute->value && strcmp(attribute->key, ORC_FIELD_ID_KEY) == 0)
		{
			char *end;
			long long id = strtoll(attribute->value, &end, 10);

			return *end == '\0' && id == (int32_t) id ? (int32_t) id : 0;
		}
	}
	return 0;
}

/* Builds one column's type with those below it, and returns the number of the next column. */
static uint32_t
build_type(OrcReader *reader, uint32_t number, int depth)
{
	const OrcEnv *env = reader->file.env;
	const Orc__Pb__Type *stored = reader->footer->types[number];
	OrcColumnInfo *column = &reader->columns[number];
	OrcType *type = &column->type;
	uint32_t next = number + 1;

	if (depth > ORC_MAX_DEPTH)
		orc_fail(env, ORC_LIMIT, "types are nested more than %d deep", ORC_MAX_DEPTH);
	if (stored->kind > ORC_TIMESTAMP_INSTANT)
		orc_fail(env, ORC_UNSUPPORTED, "column %u has unsupported kind %u", number, stored->kind);
	type->kind = (OrcKind) stored->kind;
	type->column = number;
	type->field_id = find_field_id(stored);
	type->child_count = (uint32_t) stored->n_children;
	if (type->kind == ORC_CHAR || type->kind == ORC_VARCHAR)
		type->length = stored->length;
	if (type->kind == ORC_DECIMAL)
	{
		type->precision = stored->precision > 0 ? stored->precision : ORC_MAX_PRECISION;
		type->scale = stored->precision > 0 ? stored->scale : UNBOUNDED_DECIMAL_SCALE;
	}
	if (!orc_type_is_valid(type) ||
		(type->kind == ORC_STRUCT && stored->n_names != stored->n_children))
		orc_fail(env, ORC_CORRUPT, "column %u has an invalid type", number);
	column->row_index.arena.env = env;

	type->children = orc_arena_allocate(&reader->arena, type->child_count * sizeof(OrcType *));
	for (uint32_t i = 0; i < type->child_count; i++)
	{
		OrcColumnInfo *child = &reader->columns[next];

		if (stored->children[i] != next || next >= reader->info.column_count)
			orc_fail(env, ORC_CORRUPT, "types do not form a tree at column %u", number);
		child->parent = column;
		child->has_file_rows = column->has_file_rows && type->kind == ORC_STRUCT;
		child->type.name = type->kind == ORC_STRUCT ? stored->names[i] : NULL;
		type->children[i] = &child->type;
		next = build_type(reader, next, depth + 1);
	}
	return next;
}

static void
build_types(OrcReader *reader)
{
	size_t count = reader->footer->n_types;

	if (count == 0)
		orc_fail(reader->file.env, ORC_CORRUPT, "file has no types");
	reader->info.column_count = (uint32_t) count;
	reader->columns = orc_arena_allocate_zero(&reader->arena, count * sizeof(OrcColumnInfo));
	reader->columns[0].has_file_rows = true;
	if (build_type(reader, 0, 1) != count)
		orc_fail(reader->file.env, ORC_CORRUPT, "file has types outside its root type");
	reader->info.type = &reader->columns[0].type;
}

/* Stripes must not overlap, or the same few bytes could be read over and over. */
static void
check_stripes(OrcReader *reader, uint64_t content_end)
{
	const OrcEnv *env = reader->file.env;
	const Orc__Pb__Footer *footer = reader->footer;
	uint64_t *starts =
		orc_arena_allocate(&reader->arena, (footer->n_stripes + 1) * sizeof(uint64_t));
	uint64_t most_rows = ORC_FREE_ROWS + reader->file.source.size * ORC_ROWS_PER_BYTE;
	uint64_t previous_end = ORC_MAGIC_LENGTH;

	starts[0] = 0;
	for (size_t i = 0; i < footer->n_stripes; i++)
	{
		const Orc__Pb__Stripe *stripe = footer->stripes[i];
		OrcInt128 end = (OrcInt128) stripe->offset + stripe->index_length + stripe->data_length +
						stripe->footer_length;

		if (stripe->offset < previous_end || end > content_end)
			orc_fail(env, ORC_CORRUPT, "stripe %zu is out of place", i);
		if (stripe->rows > most_rows - starts[i])
			orc_fail(env, ORC_LIMIT, "file has more than the %" PRIu64 " rows allowed for its size",
					 most_rows);
		previous_end = (uint64_t) end;
		starts[i + 1] = starts[i] + stripe->rows;
	}
	if (footer->has_rows && footer->rows != starts[footer->n_stripes])
		orc_fail(env, ORC_CORRUPT, "file and its stripes disagree on the number of rows");
	reader->info.stripe_count = (uint32_t) footer->n_stripes;
	reader->info.stripe_starts = starts;
	reader->info.rows = starts[footer->n_stripes];
}

/* Only Java has a hybrid calendar, so files from other writers have none unless they say so. */
static OrcCalendar
find_calendar(const Orc__Pb__Footer *footer)
{
	if (footer->calendar == ORC_CALENDAR_HYBRID || footer->calendar == ORC_CALENDAR_PROLEPTIC)
		return (OrcCalendar) footer->calendar;
	return footer->writer == ORC_WRITER_JAVA ? ORC_CALENDAR_UNKNOWN : ORC_CALENDAR_PROLEPTIC;
}

OrcReader *
orc_reader_open(const OrcEnv *env, const OrcSource *source)
{
	uint64_t end = source->size;
	const Orc__Pb__PostScript *postscript;
	OrcReader *reader;
	OrcRange footer_range;

	if (end > ORC_LARGEST_FILE)
		orc_fail(env, ORC_LIMIT, "file is larger than %" PRIu64 " TB", ORC_LARGEST_FILE >> 40);
	reader = orc_allocate_zero(env, sizeof(OrcReader));
	orc_pool_init(&reader->pool, env, ORC_FREE_MEMORY + end * ORC_MEMORY_PER_BYTE);
	env = &reader->pool.env;
	reader->arena.env = env;
	reader->statistics_arena.env = env;
	reader->positions_arena.env = env;
	reader->stripe_statistics.arena.env = env;
	reader->file.env = env;
	reader->file.source = *source;
	reader->stripe = ORC_NO_STRIPE;

	postscript = read_postscript(reader, &end);
	footer_range = take_from_end(&reader->file, &end, postscript->footer_length);
	reader->metadata_range = take_from_end(&reader->file, &end, postscript->metadata_length);
	reader->writer_version = postscript->writer_version;
	reader->footer =
		orc_read_message(&reader->file, footer_range, &reader->arena, &orc__pb__footer__descriptor);
	if (reader->footer->has_encryption)
		orc_fail(env, ORC_UNSUPPORTED, "encrypted files are not supported");

	build_types(reader);
	check_stripes(reader, end);
	reader->info.compression = reader->file.compression;
	reader->info.row_group_rows = reader->footer->row_group_rows;
	reader->info.calendar = find_calendar(reader->footer);
	return reader;
}

void
orc_reader_close(OrcReader *reader)
{
	OrcEnv host = reader->pool.host;

	orc_pool_free(&reader->pool);
	orc_release(&host, reader);
}

const OrcFileInfo *
orc_reader_info(const OrcReader *reader)
{
	return &reader->info;
}

const char *
orc_reader_metadata(const OrcReader *reader, const char *key, size_t *length)
{
	/* The last of several wins, as in Java's writer. */
	for (size_t i = reader->footer->n_items; i > 0; i--)
	{
		const Orc__Pb__UserItem *item = reader->footer->items[i - 1];

		if (item->key && strcmp(item->key, key) == 0)
		{
			*length = item->value.len;
			return item->value.len > 0 ? (const char *) item->value.data : "";
		}
	}
	return NULL;
}

OrcColumnInfo *
orc_column_info(OrcReader *reader, const OrcType *column)
{
	if (column->column >= reader->info.column_count)
		orc_fail(reader->file.env, ORC_CORRUPT, "file has no column %u", column->column);
	return &reader->columns[column->column];
}
