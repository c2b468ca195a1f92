/*
 * test_layout_selection.c
 *		Lists of write ids, and the directories that they choose.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../tools/orc_host.h"
#include "layout/selection.h"

#define NONE_OPEN "9223372036854775807"
#define ALL "d.t:100:" NONE_OPEN "::"
#define MAX_NAMES 16

static Host host;
static const OrcEnv *env;

/*
 * Names are separated by spaces; a base with "!" is marked as compacted.  In the result, "@n"
 * follows a directory whose inserts count only from write id n.
 */
static void
assert_chooses(const char *snapshot, const char *listing, const char *expected)
{
	Candidate candidates[MAX_NAMES] = {0};
	size_t count = 0;
	char *names = strdup(listing);
	char *rest = names;
	char *name;
	char *result;
	size_t size;
	FILE *out = open_memstream(&result, &size);
	WriteIdList valid;
	Selection selection;

	while ((name = strsep(&rest, " ")) != NULL)
	{
		candidates[count].marked_compacted = name[0] == '!';
		candidates[count].name = name + (name[0] == '!');
		assert_true(parse_directory_name(candidates[count].name, &candidates[count].directory));
		count++;
	}
	assert_true(parse_write_id_list(env, snapshot, &valid));
	selection = choose_directories(candidates, count, &valid);
	if (selection != SELECTED_WITH_BASE)
		(void) fputs(selection == NOT_ENOUGH_HISTORY ? " no history" : " originals", out);
	for (size_t i = 0; i < count; i++)
	{
		if (candidates[i].chosen)
			(void) fprintf(out, " %s", candidates[i].name);
		if (candidates[i].chosen && candidates[i].first_write_id > 0)
			(void) fprintf(out, "@%d", (int) candidates[i].first_write_id);
	}
	(void) fclose(out);
	assert_string_equal(result + 1, expected);
	env->release(env->context, valid.invalid);
	free(result);
	free(names);
}

static void
every_statement_of_a_write_is_read(void **state)
{
	assert_chooses(ALL, "delta_10_10_1 delete_delta_10_10_1 delta_9_9_0 delta_10_10_0",
				   "originals delta_9_9_0 delta_10_10_0 delta_10_10_1 delete_delta_10_10_1");
}

static void
a_compacted_range_hides_what_it_covers(void **state)
{
	assert_chooses(
		ALL, "delta_1_1_0 delete_delta_4_4_0 delta_7_7_0 delta_1_7 delete_delta_1_7 delta_8_8_0",
		"originals delta_1_7 delete_delta_1_7 delta_8_8_0");
	assert_chooses(ALL, "delta_3_3_0 delta_3_3_1 delta_3_3", "originals delta_3_3");
	assert_chooses(ALL, "!base_2 !base_7 delta_7_7_0 delta_3_7 delta_8_8_0", "base_7 delta_8_8_0");
	assert_chooses("d.t:4:" NONE_OPEN "::", "delta_1_7 delta_2_2_0", "originals delta_1_7");
}

static void
uncommitted_writes_are_left_out(void **state)
{
	assert_chooses("d.t:4:2:2:3", "delta_1_1_0 delta_2_2_0 delta_3_3_0 delta_4_4_0 delta_5_5_0",
				   "originals delta_1_1_0 delta_4_4_0");
	assert_chooses("d.t:4:" NONE_OPEN "::4", "base_2 base_4 delta_1_1_0 delta_3_3_0",
				   "base_2 delta_3_3_0");
	assert_chooses("d.t:9:" NONE_OPEN "::2", "base_2 delta_1_1_0", "originals delta_1_1_0");
}

static void
a_compacted_base_needs_all_its_history(void **state)
{
	assert_chooses("d.t:4:" NONE_OPEN "::", "!base_7 delta_1_1_0", "no history");
	assert_chooses("d.t:9:5:5:", "base_7_v26 delta_1_1_0", "no history");
	assert_chooses("d.t:9:" NONE_OPEN ":5:", "!base_7", "no history");
	assert_chooses("d.t:9:5:5:", "!base_2 !base_7 delta_3_3_0", "base_2 delta_3_3_0");
	assert_chooses("d.t:9:5:5:", "base_7 delta_1_1_0", "base_7");
	assert_chooses("d.t:9:" NONE_OPEN "::7", "!base_7", "base_7");
	assert_chooses("d.t:0:1:1:", "!base_-9223372036854775808", "base_-9223372036854775808");
}

static void
no_row_is_read_twice(void **state)
{
	assert_chooses(ALL, "base_7_v20 base_7_v26 base_7", "base_7_v26");
	assert_chooses(ALL, "delta_1_7_v20 delete_delta_1_7_v20 delta_1_7_v26 delete_delta_1_7_v26",
				   "originals delta_1_7_v26 delete_delta_1_7_v26");
	assert_chooses(ALL, "delta_1_1_0 delta_01_01_0", "originals delta_01_01_0");
	assert_chooses(ALL, "!base_5 delta_3_7 delete_delta_3_7",
				   "base_5 delta_3_7@6 delete_delta_3_7@6");
}

static void
ranges_are_valid_if_any_id_is(void **state)
{
	WriteIdList list;

	assert_true(parse_write_id_list(env, "d.t:12:4:9,4,5:6,1,12,5", &list));
	assert_int_equal(list.lowest_open, 4);
	for (int64_t low = 0; low < 15; low++)
	{
		bool any = false;

		for (int64_t high = low; high < 15; high++)
		{
			any |= high < 12 && high != 1 && high != 9 && (high < 4 || high > 6);
			assert_int_equal(any_write_id_is_valid(&list, low, high), any);
		}
	}
	assert_true(any_write_id_is_valid(&list, INT64_MIN, INT64_MAX));
	env->release(env->context, list.invalid);
}

static void
malformed_lists_are_refused(void **state)
{
	static const char *const texts[] = {
		"",
		"d.t",
		"d.t:7",
		"d.t::::",
		"d.t:7:x::",
		"d.t:7:8:1,:",
		"d.t:7:8:,1:",
		"d.t:7:8:::",
		"d.t:-1:8::",
		"d.t:7:8:: 3",
		"d.t:99999999999999999999:8::",
	};
	WriteIdList list;

	for (size_t i = 0; i < sizeof(texts) / sizeof(texts[0]); i++)
		if (parse_write_id_list(env, texts[i], &list))
			fail_msg("accepted \"%s\"", texts[i]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_statement_of_a_write_is_read),
		cmocka_unit_test(a_compacted_range_hides_what_it_covers),
		cmocka_unit_test(uncommitted_writes_are_left_out),
		cmocka_unit_test(a_compacted_base_needs_all_its_history),
		cmocka_unit_test(no_row_is_read_twice),
		cmocka_unit_test(ranges_are_valid_if_any_id_is),
		cmocka_unit_test(malformed_lists_are_refused),
	};

	env = host_start(&host);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
