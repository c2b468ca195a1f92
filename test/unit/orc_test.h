/*
 * orc_test.h
 *		What the unit tests of src/orc have in common: cmocka, and a host for each test.
 */
#ifndef ACID_HIVE_TEST_ORC_TEST_H
#define ACID_HIVE_TEST_ORC_TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../tools/orc_sample.h"

#define ORC_TEST(test) cmocka_unit_test_setup_teardown(test, set_up_host, tear_down_host)

static Host test_host;
static const OrcEnv *const test_env = &test_host.pool.env;

static inline int
set_up_host(void **state)
{
	(void) state;
	host_start(&test_host);
	return 0;
}

static inline int
tear_down_host(void **state)
{
	(void) state;
	orc_pool_free(&test_host.pool);
	return 0;
}

static inline void
expect_failure(void (*function)(const OrcEnv *env, void *argument), void *argument,
			   OrcFailure failure, const char *words)
{
	if (host_try(&test_host, function, argument))
		fail_msg("no failure about \"%s\"", words);
	if (strstr(test_host.message, words) == NULL)
		fail_msg("\"%s\" is not about \"%s\"", test_host.message, words);
	assert_int_equal(test_host.failure, failure);
}

/* A file's bytes move into the test's memory, so that they end with it. */
static inline MemoryFile *
keep_file(MemoryFile file)
{
	MemoryFile *kept = orc_allocate_zero(test_env, sizeof(MemoryFile));

	kept->bytes = memcpy(orc_allocate(test_env, file.size), file.bytes, file.size);
	kept->size = file.size;
	free(file.bytes);
	return kept;
}

static inline MemoryFile *
write_vector(const OrcVector *vector, OrcCompression compression)
{
	return keep_file(sample_file(test_env, compression, &vector, 1));
}

static inline OrcCursor *
open_root(OrcReader *reader)
{
	return orc_cursor_open(reader, orc_reader_info(reader)->type);
}

static inline void
append_integer(OrcVector *vector, int64_t value)
{
	orc_vector_reserve(test_env, vector, vector->count + 1);
	vector->ints[vector->count++] = value;
}

static inline void
append_string(OrcVector *vector, const char *bytes, size_t length)
{
	uint64_t end = vector->offsets[vector->count];

	orc_vector_reserve(test_env, vector, vector->count + 1);
	orc_vector_reserve_bytes(test_env, vector, end + length);
	memcpy(vector->bytes + end, bytes, length);
	vector->offsets[++vector->count] = end + length;
}

static inline OrcVector *
create_vector(OrcKind kind)
{
	return orc_vector_create(test_env, orc_type_create(test_env, kind));
}

#endif
