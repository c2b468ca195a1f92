/*
 * test_orc_files.c
 *		Whole files from our writer to our reader: rows, seeks, statistics, and what it all costs.
 */
#include "orc_test.h"

#include "orc/gather.h"

#define MOST_STRIPES 3
#define MOST_BATCHES 64

static void
expect_rows(const OrcVector *actual, const OrcVector *expected, uint32_t first)
{
	for (uint32_t row = 0; row < actual->count; row++)
		if (!rows_are_equal(expected, first + row, actual, row))
			fail_msg("row %u of %s differs", first + row,
					 orc_type_to_string(test_env, actual->type));
}

static void
expect_type(const OrcType *actual, const OrcType *expected)
{
	assert_string_equal(orc_type_to_string(test_env, actual),
						orc_type_to_string(test_env, expected));
	assert_int_equal(actual->column, expected->column);
	assert_int_equal(actual->field_id, expected->field_id);
	for (uint32_t i = 0; i < expected->child_count; i++)
		expect_type(actual->children[i], expected->children[i]);
}

static int
compare_bounds(const OrcType *type, OrcBound a, OrcBound b)
{
	unsigned arrays = orc_type_arrays(type);

	if (arrays & ORC_USES_BYTES)
		return orc_string_compare((OrcString){a.bytes, a.length}, (OrcString){b.bytes, b.length});
	if (arrays & ORC_USES_DOUBLES)
		return (a.real > b.real) - (a.real < b.real);
	if (arrays & ORC_USES_WIDE)
		return (a.wide > b.wide) - (a.wide < b.wide);
	return a.integer != b.integer ? (a.integer > b.integer) - (a.integer < b.integer)
								  : a.nanos - b.nanos;
}

/* Whether the file can state this value as a bound. */
static bool
is_exact_bound(const OrcType *type, OrcBound value)
{
	if (orc_type_arrays(type) & ORC_USES_NANOS)
		return value.integer > INT64_MIN / 1000 && value.integer < INT64_MAX / 1000;
	return !isnan(value.real) && value.length <= 1024 && type->kind != ORC_BINARY &&
		   (type->kind < ORC_LIST || type->kind > ORC_UNION);
}

static void
expect_statistics(const OrcStatistics *actual, const OrcVector *vector, uint32_t first,
				  uint32_t end)
{
	const OrcType *type = vector->type;
	bool is_exact = true;
	bool is_minimum_seen = false;
	bool is_maximum_seen = false;
	uint64_t values = 0;

	for (uint32_t row = first; row < end; row++)
	{
		OrcBound value = host_value(vector, row);

		if (orc_vector_is_null(vector, row))
			continue;
		values++;
		is_exact &= is_exact_bound(type, value);
		if (!actual->has_range)
			continue;
		assert_false(isnan(value.real));
		assert_true(compare_bounds(type, actual->minimum, value) <= 0);
		assert_true(compare_bounds(type, actual->maximum, value) >= 0);
		is_minimum_seen |= compare_bounds(type, actual->minimum, value) == 0;
		is_maximum_seen |= compare_bounds(type, actual->maximum, value) == 0;
	}
	assert_int_equal(actual->values, values);
	assert_int_equal(actual->has_nulls, values < end - first);
	if (is_exact && values > 0)
		assert_true(is_minimum_seen && is_maximum_seen);
}

/* Checks statistics and random reads of a column, and then of those that structs lead to. */
static void
check_column(Sample *sample, OrcReader *reader, const OrcVector *whole)
{
	const OrcFileInfo *info = orc_reader_info(reader);
	OrcCursor *cursor = orc_cursor_open(reader, whole->type);
	OrcStatistics statistics;

	assert_true(orc_file_statistics(reader, whole->type, &statistics));
	expect_statistics(&statistics, whole, 0, whole->count);
	for (uint32_t stripe = 0; stripe < info->stripe_count; stripe++)
	{
		uint32_t first = info->stripe_starts[stripe];
		uint32_t end = info->stripe_starts[stripe + 1];
		uint32_t group = 0;

		assert_true(orc_stripe_statistics(reader, whole->type, stripe, &statistics));
		expect_statistics(&statistics, whole, first, end);
		for (uint32_t row = first; row < end; row += info->row_group_rows)
		{
			assert_true(
				orc_row_group_statistics(reader, whole->type, stripe, group++, &statistics));
			expect_statistics(&statistics, whole, row, ORC_MIN(row + info->row_group_rows, end));
		}
		assert_false(orc_row_group_statistics(reader, whole->type, stripe, group, &statistics));
	}
	for (int i = 0; i < 12; i++)
	{
		uint32_t stripe = sample_below(sample, info->stripe_count);
		uint32_t rows = info->stripe_starts[stripe + 1] - info->stripe_starts[stripe];
		uint32_t skipped = sample_below(sample, rows);
		uint32_t first;

		skipped -= i % 3 == 0 ? skipped % info->row_group_rows : 0;
		first = info->stripe_starts[stripe] + skipped;
		expect_rows(
			orc_cursor_read(cursor, first, sample_below(sample, ORC_MIN(rows - skipped, 300) + 1)),
			whole, first);
	}
	if (whole->type->kind == ORC_STRUCT)
		for (uint32_t i = 0; i < whole->type->child_count; i++)
			check_column(sample, reader, whole->children[i]);
}

/* Returns the number of rows. */
static uint32_t
write_random_stripe(Sample *sample, Sample *sizes, OrcWriter *writer, const OrcType *type)
{
	static const uint32_t stripe_rows[] = {1, 2, 17, 700, 3000, 10000, 10001, 21000};
	uint32_t rows = stripe_rows[sample_below(sizes, ORC_LENGTH_OF(stripe_rows))];
	OrcVector *batches[MOST_BATCHES];
	size_t count = 0;

	for (uint32_t left = rows; left > 0; left -= batches[count++]->count)
	{
		uint32_t size = count + 1 == MOST_BATCHES ? left : sample_below(sizes, 2000);

		batches[count] = sample_vector(sample, type, ORC_MIN(size, left));
	}
	orc_writer_add_stripe(writer, (const OrcVector *const *) batches, count);
	while (count > 0)
		orc_vector_free(test_env, batches[--count]);
	return rows;
}

static void
round_trip(uint64_t seed)
{
	Sample choices = sample_start(test_env, ~seed);
	Sample written = sample_start(test_env, seed);
	Sample again = written;
	OrcKind root = seed % 2 ? ORC_STRUCT : (OrcKind) (seed / 2 % (ORC_TIMESTAMP_INSTANT + 1));
	OrcType *type = sample_type(&choices, root, 3);
	uint32_t columns = orc_type_number(type);
	uint64_t memory = test_host.pool.used;
	MemoryFile file = {0};
	OrcCompression compression = sample_compressions[seed % 5];
	OrcChunking chunking =
		seed % 3 == 0 ? (OrcChunking){compression, ORC_SMALL_CHUNK_SIZE, ORC_SMALL_ROW_GROUP_ROWS}
					  : (OrcChunking){compression, ORC_CHUNK_SIZE, ORC_ROW_GROUP_ROWS};
	OrcWriter *writer =
		orc_writer_open(test_env, &(OrcSink){&file, memory_file_append}, type, chunking);
	uint32_t rows = 0;
	const OrcFileInfo *info;
	const OrcVector *whole;
	OrcReader *reader;
	OrcCursor *cursor;

	for (uint32_t i = sample_below(&choices, MOST_STRIPES); i < MOST_STRIPES; i++)
		rows += write_random_stripe(&written, &choices, writer, type);
	orc_writer_finish(writer);
	assert_int_equal(test_host.pool.used, memory);

	whole = sample_vector(&again, type, rows);
	reader = memory_file_reader(test_env, &file);
	info = orc_reader_info(reader);
	assert_int_equal(info->rows, rows);
	assert_int_equal(info->column_count, columns);
	assert_int_equal(info->calendar, ORC_CALENDAR_PROLEPTIC);
	assert_null(orc_reader_time_zone(reader, 0));
	expect_type(info->type, type);
	cursor = open_root(reader);
	for (uint32_t stripe = 0, row = 0; row < rows; stripe += row == info->stripe_starts[stripe + 1])
	{
		uint32_t count = ORC_MIN(info->stripe_starts[stripe + 1] - row, 1 + seed * 97 % 2500);

		expect_rows(orc_cursor_read(cursor, row, count), whole, row);
		row += count;
	}
	check_column(&choices, reader, whole);
	orc_reader_close(reader);
	free(file.bytes);
}

/* ORC_TEST_SEEDS asks for a longer run. */
static void
random_files_come_back(void **state)
{
	const char *seeds = getenv("ORC_TEST_SEEDS");

	for (uint64_t seed = 0; seed < (seeds ? strtoull(seeds, NULL, 10) : 76); seed++)
	{
		round_trip(seed);
		tear_down_host(state);
		set_up_host(state);
	}
}

static void
file_without_rows(void **state)
{
	OrcReader *reader =
		memory_file_reader(test_env, write_vector(create_vector(ORC_INT), ORC_ZLIB));
	const OrcFileInfo *info = orc_reader_info(reader);
	OrcStatistics statistics;
	size_t length;

	assert_int_equal(info->rows + info->stripe_count, 0);
	assert_true(orc_file_statistics(reader, info->type, &statistics));
	assert_false(statistics.has_range || statistics.has_nulls);
	assert_memory_equal(orc_reader_metadata(reader, "key", &length), "value", 5);
	assert_int_equal(length, 5);
	assert_null(orc_reader_metadata(reader, "other", &length));
}

static OrcStatistics
statistics_of(const OrcVector *vector)
{
	OrcReader *reader = memory_file_reader(test_env, write_vector(vector, ORC_NONE));
	OrcStatistics statistics;

	assert_true(orc_file_statistics(reader, vector->type, &statistics));
	return statistics;
}

/* A string of 1,200 bytes or so: "first", and then "letter" over and over. */
static OrcStatistics
statistics_of_long_string(const char *first, const char *letter)
{
	OrcVector *vector = create_vector(ORC_STRING);
	OrcBuffer text = {0};

	orc_buffer_append(test_env, &text, first, strlen(first));
	while (text.size < 1200)
		orc_buffer_append(test_env, &text, letter, strlen(letter));
	append_string(vector, (const char *) text.bytes, text.size);
	return statistics_of(vector);
}

static void
long_strings_are_cut_between_characters(void **state)
{
	OrcStatistics statistics = statistics_of_long_string("a", "\xc3\xa9");

	assert_int_equal(statistics.minimum.length, 1023);
	assert_int_equal(statistics.maximum.length, 1023);
	assert_memory_equal(statistics.minimum.bytes + 1019, "\xc3\xa9\xc3\xa9", 4);
	assert_memory_equal(statistics.maximum.bytes + 1019, "\xc3\xa9\xc3\xaa", 4);

	statistics = statistics_of_long_string("a", "\xf4\x8f\xbf\xbf");
	assert_int_equal(statistics.maximum.length, 1);
	assert_int_equal(statistics.maximum.bytes[0], 'b');
	assert_false(statistics_of_long_string("", "\xf4\x8f\xbf\xbf").has_range);
}

static void
extreme_times_have_ranges(void **state)
{
	OrcVector *times = create_vector(ORC_TIMESTAMP);
	OrcVector *dates = create_vector(ORC_DATE);

	append_integer(times, -10000000000000);
	append_integer(times, 10000000000000);
	times->nanos[0] = 1;
	times->nanos[1] = 999999998;
	append_integer(dates, INT32_MIN);
	append_integer(dates, INT32_MAX);
	for (int i = 0; i < 2; i++)
	{
		OrcStatistics statistics = statistics_of(i == 0 ? times : dates);

		expect_statistics(&statistics, i == 0 ? times : dates, 0, 2);
	}
}

static const OrcVector *
strings_from(uint32_t distinct, uint32_t rows)
{
	Sample sample = sample_start(test_env, distinct);
	OrcVector *vector = create_vector(ORC_STRING);
	char text[32];

	while (vector->count < rows)
		append_string(vector, text, sprintf(text, "string %u", sample_below(&sample, distinct)));
	return orc_cursor_read(open_root(memory_file_reader(test_env, write_vector(vector, ORC_NONE))),
						   0, rows);
}

static void
dictionaries_are_sorted_and_only_where_they_pay(void **state)
{
	const OrcVector *few = strings_from(300, 20000);
	const OrcVector *many = strings_from(20000, 100000);

	assert_int_equal(few->dictionary_size, 300);
	for (uint32_t i = 1; i < few->dictionary_size; i++)
	{
		const uint64_t *offsets = few->offsets + i;
		OrcString before = {few->bytes + offsets[-1], offsets[0] - offsets[-1]};
		OrcString after = {few->bytes + offsets[0], offsets[1] - offsets[0]};

		assert_true(orc_string_compare(before, after) < 0);
	}
	assert_non_null(many->codes);
	assert_int_not_equal(many->dictionary_serial, few->dictionary_serial);
	assert_null(strings_from(1000000, 20000)->codes);
	assert_null(strings_from(1, 1)->codes);
}

static void
only_what_shrinks_is_compressed(void **state)
{
	Sample sample = sample_start(test_env, 1);
	OrcVector *noise = create_vector(ORC_LONG);
	OrcVector *skewed = create_vector(ORC_LONG);
	OrcVector *blobs = create_vector(ORC_BINARY);

	for (int i = 0; i < 50000; i++)
	{
		append_integer(noise, (int64_t) sample_bits(&sample));
		append_integer(skewed, i % 7 == 0 ? noise->ints[i] : 0);
	}
	/* These repeat only at a distance. */
	for (int i = 0; i < 40; i++)
		append_string(blobs, (const char *) noise->ints, 10000);
	assert_in_range(write_vector(noise, ORC_ZLIB)->size, 400000, 402000);
	assert_in_range(write_vector(skewed, ORC_ZLIB)->size, 1, 100000);
	assert_in_range(write_vector(blobs, ORC_ZLIB)->size, 1, 100000);
}

static void
small_files_are_cheap(void **state)
{
	Sample sample = sample_start(test_env, 1);
	const OrcVector *row = sample_vector(&sample, sample_every_kind(&sample), 1);
	MemoryFile written = sample_file(test_env, ORC_ZLIB, &row, 1);
	MemoryFile *file = keep_file(written);

	assert_int_equal(written.calls, 2);
	explore_file(test_env, file);
	assert_int_equal(file->calls, 1);
	assert_in_range(test_host.peak_memory, 1, 128 << 10);
}

static void
reads_follow_what_is_asked_for(void **state)
{
	Sample sample = sample_start(test_env, 1);
	OrcType *type = orc_type_create(test_env, ORC_STRUCT);
	OrcVector *vector;

	orc_type_add_child(test_env, type, "a", orc_type_create(test_env, ORC_LONG));
	orc_type_add_child(test_env, type, "b", orc_type_create(test_env, ORC_LONG));
	orc_type_number(type);
	vector = orc_vector_create(test_env, type);
	for (; vector->count < 200000; vector->count++)
		for (int i = 0; i < 2; i++)
			append_integer(vector->children[i], (int64_t) sample_bits(&sample));
	for (int i = 0; i < 2; i++)
	{
		MemoryFile *file = write_vector(vector, sample_compressions[i]);
		OrcReader *reader = memory_file_reader(test_env, file);
		OrcCursor *cursor = orc_cursor_open(reader, type->children[1]);

		expect_rows(orc_cursor_read(cursor, 150001, 10), vector->children[1], 150001);
		assert_in_range(file->bytes_read, 1, 160 << 10);
		file->bytes_read = 0;
		orc_cursor_read(cursor, 0, vector->count);
		assert_in_range(file->bytes_read, 1, file->size * 51 / 100);
	}
}

/* Each stripe has the numbers from its own on, in groups of two. */
static OrcReader *
open_counting_file(MemoryFile *file, uint32_t stripes, uint32_t stripe_rows)
{
	OrcVector *vector = create_vector(ORC_LONG);
	OrcWriter *writer = orc_writer_open(test_env, &(OrcSink){file, memory_file_append},
										vector->type, (OrcChunking){ORC_NONE, ORC_CHUNK_SIZE, 2});

	for (uint32_t stripe = 0; stripe < stripes; stripe++)
	{
		orc_vector_reset(vector);
		while (vector->count < stripe_rows)
			append_integer(vector, (int64_t) (stripe + vector->count) << (stripe % 40));
		orc_writer_add_stripe(writer, (const OrcVector *[]){vector}, 1);
	}
	orc_writer_finish(writer);
	return memory_file_reader(test_env, file);
}

static void
read_a_row_of_each_stripe(OrcCursor *cursor, uint32_t stripes, uint32_t stripe_rows)
{
	for (uint32_t stripe = 0; stripe < stripes; stripe++)
	{
		uint32_t row = stripe_rows - 1 - stripe % 7;

		assert_int_equal(orc_cursor_read(cursor, stripe * stripe_rows + row, 1)->ints[0],
						 (int64_t) (stripe + row) << (stripe % 40));
	}
}

static void
a_row_index_is_read_once(void **state)
{
	MemoryFile file = {0};
	OrcCursor *cursor = open_root(open_counting_file(&file, 20, 4000));
	uint64_t first_time;

	file.bytes_read = 0;
	read_a_row_of_each_stripe(cursor, 20, 4000);
	first_time = file.bytes_read;
	file.bytes_read = 0;
	read_a_row_of_each_stripe(cursor, 20, 4000);
	assert_in_range(file.bytes_read, 1, first_time / 10);
	free(file.bytes);
}

/* There are more stripes than a reader keeps, and 30 MB of positions. */
static void
kept_positions_are_bounded(void **state)
{
	MemoryFile file = {0};
	OrcCursor *cursor = open_root(open_counting_file(&file, 1000, 2000));

	test_host.peak_memory = 0;
	for (int pass = 0; pass < 2; pass++)
		read_a_row_of_each_stripe(cursor, 1000, 2000);
	assert_in_range(test_host.peak_memory, 1, 20 << 20);
	free(file.bytes);
}

static void
null_structs_cost_nothing(void **state)
{
	Sample sample = sample_start(test_env, 1);
	OrcVector *vector = orc_vector_create(test_env, sample_every_kind(&sample));
	MemoryFile *file;

	while (vector->count < 30000)
		orc_vector_append_null(test_env, vector);
	file = write_vector(vector, ORC_ZLIB);
	assert_in_range(file->size, 1, 4096);
	check_column(&sample, memory_file_reader(test_env, file), vector);
}

typedef struct Spool
{
	MemoryFile file;
	uint64_t offset;
} Spool;

static void
write_spool(void *spool, void *bytes, size_t size)
{
	memory_file_append(&((Spool *) spool)->file, bytes, size);
}

static void
read_spool(void *handle, void *bytes, size_t size)
{
	Spool *spool = handle;

	memory_file_read(&spool->file, spool->offset, bytes, size);
	spool->offset += size;
}

static void
vectors_are_saved_loaded_and_truncated(void **state)
{
	Sample sample = sample_start(test_env, 3);
	const OrcType *type = sample_every_kind(&sample);
	Sample again = sample;
	const OrcVector *whole = sample_vector(&sample, type, 500);
	OrcVector *copy = sample_vector(&again, type, 200);
	Spool spool = {0};

	/* Rows that are appended after a cut must not see what was cut, a half row included. */
	orc_vector_save(whole, write_spool, &spool);
	orc_vector_reset(copy);
	orc_vector_append_saved(test_env, copy, read_spool, &spool);
	assert_int_equal(spool.offset, spool.file.size);
	assert_int_equal(copy->count, 500);
	expect_rows(copy, whole, 0);
	orc_vector_append_null(test_env, copy->children[0]);
	orc_vector_truncate(copy, 200);
	while (copy->count < 500)
		sample_append(&again, copy);
	expect_rows(copy, whole, 0);
	touch_vector(copy);

	orc_vector_reset(copy);
	for (uint32_t i = 0; i < type->child_count; i++)
		assert_false(copy->children[i]->count > 0 || copy->children[i]->has_nulls);
	free(spool.file.bytes);
}

static void
types_are_spelled_as_in_hive(void **state)
{
	OrcType *root = orc_type_create(test_env, ORC_STRUCT);
	OrcType *map = orc_type_create(test_env, ORC_MAP);

	orc_type_add_child(test_env, map, NULL, orc_type_create(test_env, ORC_VARCHAR));
	orc_type_add_child(test_env, map, NULL, orc_type_create(test_env, ORC_DECIMAL));
	map->children[0]->length = 5;
	map->children[1]->precision = 12;
	map->children[1]->scale = 2;
	orc_type_add_child(test_env, root, "a", map);
	orc_type_add_child(test_env, root, "b `c", orc_type_create(test_env, ORC_STRUCT));
	assert_int_equal(orc_type_number(root), 5);
	assert_string_equal(orc_type_to_string(test_env, root),
						"struct<a:map<varchar(5),decimal(12,2)>,`b ``c`:struct<>>");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		ORC_TEST(random_files_come_back),
		ORC_TEST(file_without_rows),
		ORC_TEST(long_strings_are_cut_between_characters),
		ORC_TEST(extreme_times_have_ranges),
		ORC_TEST(dictionaries_are_sorted_and_only_where_they_pay),
		ORC_TEST(only_what_shrinks_is_compressed),
		ORC_TEST(small_files_are_cheap),
		ORC_TEST(reads_follow_what_is_asked_for),
		ORC_TEST(a_row_index_is_read_once),
		ORC_TEST(kept_positions_are_bounded),
		ORC_TEST(null_structs_cost_nothing),
		ORC_TEST(vectors_are_saved_loaded_and_truncated),
		ORC_TEST(types_are_spelled_as_in_hive),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
