/*
 * test_orc_damage.c
 *		Files that are cut, altered or made to exhaust a reader, and calls that are cancelled.
 */
#include "orc_test.h"

#include "orc/format.h"

/* The tail of an uncompressed file, to be changed and put back. */
typedef struct Tail
{
	OrcArena arena;
	const MemoryFile *file;
	size_t footer_offset;
	Orc__Pb__Footer *footer;
	Orc__Pb__PostScript *postscript;
} Tail;

static Tail
parse_tail(const OrcVector *vector)
{
	const MemoryFile *file = write_vector(vector, ORC_NONE);
	Tail tail = {.arena.env = test_env, .file = file};
	size_t length = file->bytes[file->size - 1];
	size_t offset = file->size - 1 - length;

	tail.postscript = orc_message_parse(&tail.arena, &orc__pb__post_script__descriptor,
										(ProtobufCBinaryData){length, file->bytes + offset});
	length = tail.postscript->footer_length;
	tail.footer_offset = offset - length;
	tail.footer =
		orc_message_parse(&tail.arena, &orc__pb__footer__descriptor,
						  (ProtobufCBinaryData){length, file->bytes + tail.footer_offset});
	return tail;
}

static MemoryFile *
rebuild(Tail *tail)
{
	ProtobufCBinaryData packed = orc_message_pack(&tail->arena, tail->footer);
	MemoryFile file = {0};

	memory_file_append(&file, tail->file->bytes, tail->footer_offset);
	memory_file_append(&file, packed.data, packed.len);
	tail->postscript->footer_length = packed.len;
	packed = orc_message_pack(&tail->arena, tail->postscript);
	memory_file_append(&file, packed.data, packed.len);
	memory_file_append(&file, &(uint8_t){(uint8_t) packed.len}, 1);
	return keep_file(file);
}

static OrcVector *
every_kind(uint32_t rows)
{
	Sample sample = sample_start(test_env, 5);

	return sample_vector(&sample, sample_every_kind(&sample), rows);
}

/* Returns whether the file could be read, in a host of its own. */
static bool
survives(MemoryFile *file)
{
	Host host;
	bool is_read;

	host_start(&host);
	is_read = host_try(&host, explore_file, file);
	if (is_read)
		assert_int_equal(host.pool.used, 0);
	orc_pool_free(&host.pool);
	return is_read;
}

static void
cut_files_are_refused(void **state)
{
	for (size_t i = 0; i < ORC_LENGTH_OF(sample_compressions); i++)
	{
		MemoryFile *file = write_vector(every_kind(20), sample_compressions[i]);

		assert_true(survives(file));
		while (file->size-- > 0)
			assert_false(survives(file));
	}
}

/* ORC has no checksums, so many of these give other rows.  The sanitizers judge the rest. */
static void
altered_files_give_rows_or_a_failure(void **state)
{
	Sample sample = sample_start(test_env, 1);

	for (size_t i = 0; i < ORC_LENGTH_OF(sample_compressions); i++)
	{
		MemoryFile *file = write_vector(every_kind(40), sample_compressions[i]);
		int refused = 0;

		for (int round = 0; round < 500; round++)
		{
			uint8_t *byte = &file->bytes[sample_below(&sample, file->size)];
			uint8_t original = *byte;

			*byte ^= 1 + sample_below(&sample, 255);
			refused += !survives(file);
			*byte = original;
		}
		assert_in_range(refused, 50, 499);
	}
}

#define EXPECT_REFUSED(change, failure, words)                                                     \
	do                                                                                             \
	{                                                                                              \
		Tail tail = parse_tail(vector);                                                            \
                                                                                                   \
		change;                                                                                    \
		expect_failure(explore_file, rebuild(&tail), failure, words);                              \
	} while (0)

static void
bad_tails_are_named(void **state)
{
	const OrcVector *vector = every_kind(3);

	EXPECT_REFUSED(tail.postscript->magic = "PAR", ORC_CORRUPT, "does not end as an ORC file");
	EXPECT_REFUSED(tail.postscript->compression = 3, ORC_UNSUPPORTED, "LZO compression");
	EXPECT_REFUSED(tail.postscript->compression = 9, ORC_UNSUPPORTED, "compression kind 9");
	EXPECT_REFUSED(tail.postscript->version[0] = 2, ORC_UNSUPPORTED, "format version 2");
	EXPECT_REFUSED(tail.postscript->metadata_length = UINT64_MAX, ORC_CORRUPT, "shorter");
	EXPECT_REFUSED((tail.postscript->compression = ORC_ZSTD, tail.postscript->chunk_size = 1 << 30),
				   ORC_CORRUPT, "chunk size");
	EXPECT_REFUSED(tail.footer->has_encryption = true, ORC_UNSUPPORTED, "encrypted");
	EXPECT_REFUSED(tail.footer->n_types = 0, ORC_CORRUPT, "no types");
	EXPECT_REFUSED(tail.footer->n_types--, ORC_CORRUPT, "tree");
	EXPECT_REFUSED(tail.footer->types[0]->children[0] = 0, ORC_CORRUPT, "tree");
	EXPECT_REFUSED(tail.footer->types[0]->n_names--, ORC_CORRUPT, "invalid type");
	EXPECT_REFUSED(tail.footer->types[1]->kind = ORC_LIST, ORC_CORRUPT, "invalid type");
	EXPECT_REFUSED(tail.footer->types[1]->kind = 19, ORC_UNSUPPORTED, "kind 19");
	EXPECT_REFUSED(tail.footer->rows++, ORC_CORRUPT, "disagree");
	EXPECT_REFUSED(tail.footer->stripes[0]->data_length = UINT64_MAX, ORC_CORRUPT, "out of place");
	EXPECT_REFUSED(tail.footer->rows = tail.footer->stripes[0]->rows = 5000, ORC_CORRUPT, "ends");
	EXPECT_REFUSED(tail.footer->rows = tail.footer->stripes[0]->rows = UINT64_C(1) << 40, ORC_LIMIT,
				   "rows allowed");
}

static OrcReader *
open_changed(Tail *tail)
{
	return memory_file_reader(test_env, rebuild(tail));
}

static bool
has_range(Tail *tail, OrcKind kind)
{
	OrcReader *reader = open_changed(tail);
	OrcStatistics statistics;

	return orc_file_statistics(reader, orc_reader_info(reader)->type->children[kind],
							   &statistics) &&
		   statistics.has_range;
}

static void
other_writers_are_trusted_as_far_as_they_deserve(void **state)
{
	Tail tail = parse_tail(every_kind(100));

	assert_true(has_range(&tail, ORC_DECIMAL));
	tail.footer->has_calendar = false;
	assert_int_equal(orc_reader_info(open_changed(&tail))->calendar, ORC_CALENDAR_PROLEPTIC);
	tail.footer->writer = ORC_WRITER_JAVA;
	assert_int_equal(orc_reader_info(open_changed(&tail))->calendar, ORC_CALENDAR_UNKNOWN);
	assert_false(has_range(&tail, ORC_DECIMAL));
	assert_true(has_range(&tail, ORC_INT));
	tail.postscript->writer_version = 0;
	assert_false(has_range(&tail, ORC_INT));
	tail.postscript->writer_version = 9;
	assert_true(has_range(&tail, ORC_DECIMAL));
	tail.footer->row_group_rows = 0;
	assert_false(has_range(&tail, ORC_INT));
}

static void
files_without_an_index_can_be_read_in_any_order(void **state)
{
	const OrcVector *vector = every_kind(12000);
	const uint32_t rows[] = {11000, 11999, 5, 10000, 0};
	Tail tail = parse_tail(vector);
	OrcCursor *cursor;

	tail.footer->row_group_rows = 0;
	cursor = open_root(open_changed(&tail));
	for (size_t i = 0; i < ORC_LENGTH_OF(rows); i++)
		assert_true(rows_are_equal(vector, rows[i], orc_cursor_read(cursor, rows[i], 1), 0));
}

static OrcType *
nested_lists(int depth)
{
	OrcType *type = orc_type_create(test_env, depth > 1 ? ORC_LIST : ORC_INT);

	if (depth > 1)
		orc_type_add_child(test_env, type, NULL, nested_lists(depth - 1));
	orc_type_number(type);
	return type;
}

static void
open_writer(const OrcEnv *env, void *type)
{
	memory_file_writer(env, NULL, type, ORC_NONE);
}

static void
nesting_is_limited(void **state)
{
	Tail tail = parse_tail(orc_vector_create(test_env, nested_lists(ORC_MAX_DEPTH)));
	Orc__Pb__Type *types[ORC_MAX_DEPTH + 1];
	Orc__Pb__Type list = *tail.footer->types[0];

	assert_true(survives(rebuild(&tail)));
	memcpy(types, tail.footer->types, ORC_MAX_DEPTH * sizeof(Orc__Pb__Type *));
	list.children = &(uint32_t){ORC_MAX_DEPTH};
	types[ORC_MAX_DEPTH] = types[ORC_MAX_DEPTH - 1];
	types[ORC_MAX_DEPTH - 1] = &list;
	tail.footer->types = types;
	tail.footer->n_types++;
	expect_failure(explore_file, rebuild(&tail), ORC_LIMIT, "nested");
	expect_failure(open_writer, nested_lists(ORC_MAX_DEPTH + 1), ORC_LIMIT, "nested");
}

/* One row with a list of this many null integers. */
static OrcVector *
long_list(uint32_t length)
{
	OrcVector *list = orc_vector_create(test_env, nested_lists(2));
	OrcVector *elements = list->children[0];

	orc_vector_reserve(test_env, list, 1);
	list->offsets[++list->count] = length;
	orc_vector_reserve(test_env, elements, length);
	memset(elements->nulls, 1, length);
	elements->has_nulls = true;
	elements->count = length;
	return list;
}

static void
tiny_files_cannot_claim_gigabytes(void **state)
{
	/* The run that holds the list's length gives way to one of 2^29 - 1. */
	static const uint8_t run[] = {0x68, 0x00, 0x91, 0xa2, 0xb0};
	MemoryFile *file = write_vector(long_list(0x123456), ORC_NONE);
	uint8_t *found = memmem(file->bytes, file->size, run, sizeof(run));

	assert_non_null(found);
	memcpy(found, "\x18\x1f\xff\xff\xff", sizeof(run));
	test_host.peak_memory = 0;
	expect_failure(explore_file, file, ORC_LIMIT, "memory allowed");
	assert_in_range(test_host.peak_memory, 1, 32 << 20);
}

static void
whatever_we_write_can_be_read(void **state)
{
	uint32_t length = ORC_FREE_MEMORY / sizeof(int64_t);
	MemoryFile *file = write_vector(long_list(length), ORC_ZSTD);
	const OrcVector *list = orc_cursor_read(open_root(memory_file_reader(test_env, file)), 0, 1);

	assert_int_equal(list->children[0]->count, length);
	assert_in_range(file->size, 1, 1 << 20);
}

static void
discard(void *file, const void *bytes, size_t size)
{
}

static void
write_nowhere(const OrcEnv *env, void *argument)
{
	const OrcVector *vector = argument;
	OrcWriter *writer =
		orc_writer_open(env, &(OrcSink){NULL, discard}, vector->type,
						(OrcChunking){ORC_ZSTD, ORC_CHUNK_SIZE, ORC_ROW_GROUP_ROWS});

	orc_writer_add_stripe(writer, &vector, 1);
	orc_writer_finish(writer);
}

static void
inconsistent_vectors_are_not_written(void **state)
{
	OrcVector *vector = every_kind(10);

	vector->has_nulls = true;
	memset(vector->nulls, 1, 9);
	expect_failure(write_nowhere, vector, ORC_CORRUPT, "does not match its parent");
	vector = every_kind(10);
	vector->children[0]->count--;
	expect_failure(write_nowhere, vector, ORC_CORRUPT, "does not match its parent");
}

/* The leak checker sees whether a jump at any of the checks loses memory that is not the host's. */
static void
work_can_be_cancelled_anywhere(void **state)
{
	OrcVector *vector = every_kind(100);
	void *arguments[] = {vector, write_vector(vector, ORC_ZSTD)};

	for (int i = 0; i < 2; i++)
	{
		uint64_t checks = 0;

		for (bool is_done = false; !is_done;)
		{
			Host host;

			host_start(&host);
			host.cancel_at = ++checks;
			is_done = host_try(&host, i == 0 ? write_nowhere : explore_file, arguments[i]);
			assert_string_equal(host.message, is_done ? "" : "cancelled");
			orc_pool_free(&host.pool);
		}
		assert_true(checks > vector->type->child_count);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		ORC_TEST(cut_files_are_refused),
		ORC_TEST(altered_files_give_rows_or_a_failure),
		ORC_TEST(bad_tails_are_named),
		ORC_TEST(other_writers_are_trusted_as_far_as_they_deserve),
		ORC_TEST(files_without_an_index_can_be_read_in_any_order),
		ORC_TEST(nesting_is_limited),
		ORC_TEST(tiny_files_cannot_claim_gigabytes),
		ORC_TEST(whatever_we_write_can_be_read),
		ORC_TEST(inconsistent_vectors_are_not_written),
		ORC_TEST(work_can_be_cancelled_anywhere),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
