/*
 * test_layout_delete_set.c
 *		The set of deleted rows, against an array of flags.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../tools/orc_host.h"
#include "layout/delete_set.h"

/* Rows are numbered in the order of their identities. */
#define ROWS_PER_STATEMENT 700
#define STATEMENTS 3
#define WRITES 4
#define ROWS (ROWS_PER_STATEMENT * STATEMENTS * WRITES)

static int64_t write_ids[ROWS];
static int64_t properties[ROWS];
static int64_t row_ids[ROWS];

static IdentityColumns
rows_from(int first)
{
	return (IdentityColumns){write_ids + first, properties + first, row_ids + first};
}

static void
check_filter(const DeleteSet *set, const bool *deleted, unsigned *seed)
{
	int first = rand_r(seed) % ROWS;
	int stride = 1 + rand_r(seed) % 200 / (1 + rand_r(seed) % 200);
	int end = first + rand_r(seed) % (ROWS - first + 1);
	IdentityColumns batch = rows_from(first);
	uint16_t rows[ROWS];
	uint16_t expected[ROWS];
	uint32_t count = 0;
	uint32_t kept = 0;

	for (int row = first; row < end; row += stride)
	{
		rows[count++] = row - first;
		if (!deleted[row])
			expected[kept++] = row - first;
	}
	assert_int_equal(delete_set_filter(set, &batch, rows, count), kept);
	assert_memory_equal(rows, expected, kept * sizeof(uint16_t));
}

static void
check_questions(const DeleteSet *set, const bool *deleted)
{
	bool touched[2 * WRITES + 1] = {0};

	for (int row = 0; row < ROWS; row++)
	{
		RowIdentity identity = {write_ids[row], row_ids[row], (int32_t) properties[row]};

		assert_int_equal(delete_set_contains(set, &identity), deleted[row]);
		touched[write_ids[row]] |= deleted[row];
	}
	for (int id = 0; id < 2 * WRITES; id++)
	{
		assert_int_equal(delete_set_touches(set, id, id), touched[id]);
		assert_int_equal(delete_set_touches(set, id, id + 1), touched[id] || touched[id + 1]);
	}
}

static void
agrees_with_flags(void **state)
{
	for (int row = 0; row < ROWS; row++)
	{
		write_ids[row] = 1 + row / (ROWS / WRITES) * 2;
		properties[row] = bucket_property(0, row / ROWS_PER_STATEMENT % STATEMENTS);
		row_ids[row] = row % ROWS_PER_STATEMENT;
	}
	for (unsigned round = 0; round < 100; round++)
	{
		unsigned seed = round;
		Host host;
		DeleteSet *set = delete_set_create(host_start(&host));
		bool deleted[ROWS] = {0};

		for (unsigned batches = round * round / 10; batches > 0; batches--)
		{
			int first = rand_r(&seed) % ROWS;
			int count = 1 + rand_r(&seed) % (rand_r(&seed) % 20 == 0 ? 200 : 2);
			IdentityColumns batch = rows_from(first);

			count = count < ROWS - first ? count : ROWS - first;
			delete_set_add(set, &batch, count);
			memset(deleted + first, true, count);
		}
		delete_set_seal(set);
		check_questions(set, deleted);
		for (int i = 0; i < 20; i++)
			check_filter(set, deleted, &seed);
		orc_pool_free(&host.pool);
	}
}

/* Ten deletes, each of every tenth row of the same ten million. */
static void
memory_follows_the_rows_and_not_the_events(void **state)
{
	Host host;
	DeleteSet *set = delete_set_create(host_start(&host));
	int64_t write_id = 1;
	int64_t property = bucket_property(0, 0);

	for (int64_t pass = 0; pass < 10; pass++)
		for (int64_t row_id = pass; row_id < 10000000; row_id += 10)
			delete_set_add(set, &(IdentityColumns){&write_id, &property, &row_id}, 1);
	delete_set_seal(set);
	assert_true(delete_set_contains(set, &(RowIdentity){1, 9999999, (int32_t) property}));

	/* An array of 16 MB, and its copy during a merge.  Unmerged, the words would take 50. */
	assert_in_range(host.peak_memory, 0, 33 << 20);
	orc_pool_free(&host.pool);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(agrees_with_flags),
		cmocka_unit_test(memory_follows_the_rows_and_not_the_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
