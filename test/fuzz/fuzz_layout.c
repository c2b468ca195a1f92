/*
 * fuzz_layout.c
 *		The parsers of names and of write id lists, and the choice of directories.
 *
 * An input is lines.  Each is tried as every kind of name and as a list; the directories among
 * them are then chosen by the last list.
 */
#include "../tools/orc_host.h"
#include "layout/identity.h"
#include "layout/partition_name.h"
#include "layout/selection.h"

#define MAX_CANDIDATES 64

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void
require(bool condition)
{
	if (!condition)
		abort();
}

static void
check_escaping(const OrcEnv *env, const char *text, size_t length)
{
	char *escaped = env->allocate(env->context, ESCAPED_SIZE(length));
	char *plain = env->allocate(env->context, length);
	size_t escaped_length = escape_partition_value(text, length, escaped);

	require(memchr(escaped, '/', escaped_length) == NULL);
	require(!is_null_partition_value(escaped, escaped_length));
	require(unescape_partition_text(escaped, escaped_length, plain) == length);
	require(memcmp(plain, text, length) == 0);
	require(unescape_partition_text(text, length, plain) <= length);
	require(escape_partition_key(text, length, escaped) == 0 || !is_hidden_name(escaped));
}

static bool
parse_names(const char *name, AcidDirectory *directory)
{
	char formatted[ACID_NAME_SIZE];
	AcidDirectory again;
	int bucket;
	int attempt;

	require(!parse_bucket_name(name, &bucket, &attempt) || bucket >= 0);
	require(!parse_original_name(name, &bucket) || (bucket >= 0 && bucket < MAX_BUCKETS));
	if (!parse_directory_name(name, directory))
		return false;
	format_directory_name(directory, formatted);
	require(parse_directory_name(formatted, &again));
	require(again.kind == directory->kind && again.min_write_id == directory->min_write_id &&
			again.max_write_id == directory->max_write_id &&
			again.statement == directory->statement &&
			again.visibility_id == directory->visibility_id);
	return true;
}

/* Could the two both supply the inserts of one statement? */
static bool
overlap(const Candidate *earlier, const Candidate *later)
{
	const AcidDirectory *a = &earlier->directory;
	const AcidDirectory *b = &later->directory;

	if (a->kind == DIRECTORY_DELETE_DELTA || b->kind == DIRECTORY_DELETE_DELTA)
		return false;
	if (b->kind == DIRECTORY_BASE)
		return true;
	if (a->statement != NO_STATEMENT && b->statement != NO_STATEMENT &&
		a->statement != b->statement)
		return false;
	return a->max_write_id > 0 && b->min_write_id <= a->max_write_id &&
		   later->first_write_id <= a->max_write_id;
}

static void
check_selection(Candidate *candidates, size_t count, const WriteIdList *valid)
{
	(void) choose_directories(candidates, count, valid);
	for (size_t i = 0; i < count; i++)
		for (size_t j = i + 1; j < count; j++)
			require(!candidates[i].chosen || !candidates[j].chosen ||
					!overlap(&candidates[i], &candidates[j]));
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	Host host;
	const OrcEnv *env = host_start(&host);
	char *rest = env->allocate(env->context, size + 1);
	Candidate candidates[MAX_CANDIDATES];
	size_t count = 0;
	WriteIdList valid = EVERY_WRITE_ID;
	WriteIdList parsed;
	const char *line;

	check_escaping(env, (const char *) data, size);
	memcpy(rest, data, size);
	rest[size] = '\0';
	while (count < MAX_CANDIDATES && (line = strsep(&rest, "\n")) != NULL)
	{
		candidates[count] = (Candidate){.name = line, .marked_compacted = count % 2};
		count += parse_names(line, &candidates[count].directory);
		if (parse_write_id_list(env, line, &parsed))
			valid = parsed;
	}
	check_selection(candidates, count, &valid);
	orc_pool_free(&host.pool);
	return 0;
}
