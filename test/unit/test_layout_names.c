/*
 * test_layout_names.c
 *		Names of directories, files and partitions, and the bucket hash.
 */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "layout/bucket_hash.h"
#include "layout/identity.h"
#include "layout/names.h"
#include "layout/partition_name.h"

#define LENGTH(array) (sizeof(array) / sizeof((array)[0]))

static void
directory_names_round_trip(void **state)
{
	static const struct
	{
		const char *name;
		AcidDirectory directory;
	} cases[] = {
		{"base_0000007", {DIRECTORY_BASE, 0, 7, NO_STATEMENT, 0}},
		{"base_0000007_v0000026", {DIRECTORY_BASE, 0, 7, NO_STATEMENT, 26}},
		{"base_-9223372036854775808", {DIRECTORY_BASE, 0, INT64_MIN, NO_STATEMENT, 0}},
		{"delta_0000005_0000005_0000", {DIRECTORY_DELTA, 5, 5, 0, 0}},
		{"delta_0000001_0000007_v0000026", {DIRECTORY_DELTA, 1, 7, NO_STATEMENT, 26}},
		{"delete_delta_10000001_10000001_4095",
		 {DIRECTORY_DELETE_DELTA, 10000001, 10000001, 4095, 0}},
		{"delete_delta_9223372036854775807_9223372036854775807_0001_v9223372036854775807",
		 {DIRECTORY_DELETE_DELTA, INT64_MAX, INT64_MAX, 1, INT64_MAX}},
	};

	for (size_t i = 0; i < LENGTH(cases); i++)
	{
		AcidDirectory parsed;
		char name[ACID_NAME_SIZE];

		format_directory_name(&cases[i].directory, name);
		assert_string_equal(name, cases[i].name);
		assert_true(parse_directory_name(name, &parsed));
		format_directory_name(&parsed, name);
		assert_string_equal(name, cases[i].name);
	}
}

static void
malformed_directory_names_are_refused(void **state)
{
	static const char *const names[] = {
		"",
		"base_",
		"base_1_2",
		"base_-1",
		"base_+1",
		"base_ 1",
		"base_1_v",
		"base_1x",
		"delta_1",
		"delta_2_1",
		"delta_1_1_",
		"delta_1_1_4096",
		"delete_base_1",
		"delta_1_1_0_0",
		"base_9223372036854775808",
		"Delta_1_1",
	};
	AcidDirectory parsed;

	for (size_t i = 0; i < LENGTH(names); i++)
		if (parse_directory_name(names[i], &parsed))
			fail_msg("accepted \"%s\"", names[i]);
}

static void
file_names_give_their_bucket(void **state)
{
	char name[ACID_NAME_SIZE];
	int bucket;
	int attempt;

	format_bucket_name(3, name);
	assert_string_equal(name, "bucket_00003");
	assert_true(parse_bucket_name(name, &bucket, &attempt));
	assert_true(bucket == 3 && attempt == -1);
	assert_true(parse_bucket_name("bucket_00012_1", &bucket, &attempt));
	assert_true(bucket == 12 && attempt == 1);
	assert_false(parse_bucket_name("bucket_00000_flush_length", &bucket, &attempt));

	assert_true(parse_original_name("000002_0_copy_10", &bucket));
	assert_int_equal(bucket, 2);
	assert_false(parse_original_name("004096_0", &bucket));
	assert_false(parse_original_name("000000_0.orc", &bucket));

	assert_int_equal(bucket_property(1, 0), 536936448);
	assert_int_equal(bucket_of_property(bucket_property(4095, 4095)), 4095);
}

static void
assert_escapes(size_t (*escape)(const char *, size_t, char *), const char *text,
			   const char *expected)
{
	char result[128];

	result[escape(text, strlen(text), result)] = '\0';
	assert_string_equal(result, expected);
}

static void
partitions_are_escaped_as_in_hive(void **state)
{
	assert_escapes(escape_partition_value, "2024-01-01 10:00:00", "2024-01-01 10%3A00%3A00");
	assert_escapes(escape_partition_value, "\"#%'*/:=?[\\]^{\x7f\n",
				   "%22%23%25%27%2A%2F%3A%3D%3F%5B%5C%5D%5E%7B%7F%0A");
	assert_escapes(escape_partition_value, "Zürich }+_.", "Zürich }+_.");
	assert_escapes(escape_partition_value, NULL_PARTITION_VALUE, "%5F_HIVE_DEFAULT_PARTITION__");
	assert_escapes(escape_partition_key, "My/Day_", "my%2Fday_");
	assert_escapes(escape_partition_key, "_tmp_", "%5Ftmp_");
	assert_escapes(escape_partition_key, "..", "%2E.");
	assert_escapes(unescape_partition_text, "%2f%2F%zz%4", "//%zz%4");
}

/* The figures are Hive 3.0's. */
static void
hashes_are_hives(void **state)
{
	uint32_t row = bucket_hash_combine(0, bucket_hash_int32(1));

	assert_int_equal((int32_t) bucket_hash_int16(300), 2107031704);
	assert_int_equal((int32_t) bucket_hash_int16(-1), -1220617012);
	assert_int_equal((int32_t) bucket_hash_int32(300000), -678663480);
	assert_int_equal((int32_t) bucket_hash_int64(300000000000), -888935297);
	assert_int_equal((int32_t) bucket_hash_float(12.34F), -381747602);
	assert_int_equal((int32_t) bucket_hash_double(12.34), -2070733568);
	assert_int_equal((int32_t) bucket_hash_double(-0.0), -1757926548);
	assert_int_equal((int32_t) bucket_hash_double(-NAN), 1138026565);
	assert_int_equal((int32_t) bucket_hash_bytes("", 0), -965378730);
	assert_int_equal((int32_t) bucket_hash_bytes("test string", 11), -138301454);
	assert_int_equal((int32_t) bucket_hash_bytes("é", 2), -527561221);

	row = bucket_hash_combine(bucket_hash_combine(row, bucket_hash_bytes("a", 1)), 0);
	assert_int_equal((int32_t) row, 1940153411);
	assert_int_equal(bucket_of_hash((uint32_t) -1, 10), INT32_MAX % 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(directory_names_round_trip),
		cmocka_unit_test(malformed_directory_names_are_refused),
		cmocka_unit_test(file_names_give_their_bucket),
		cmocka_unit_test(partitions_are_escaped_as_in_hive),
		cmocka_unit_test(hashes_are_hives),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
