/*
 * selection.c
 *		Chooses a base and the deltas above it, by Hive's rules.
 */
#include "layout/selection.h"

#include <stdlib.h>
#include <string.h>

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static bool
is_base(const Candidate *candidate)
{
	return candidate->directory.kind == DIRECTORY_BASE;
}

static bool
is_compacted(const Candidate *base)
{
	return base->marked_compacted || base->directory.visibility_id != 0;
}

/* Bases from the oldest.  Then deltas, each before those that it covers. */
static int
compare_ranges(const Candidate *a, const Candidate *b)
{
	const AcidDirectory *left = &a->directory;
	const AcidDirectory *right = &b->directory;

	if (is_base(a) != is_base(b))
		return is_base(a) ? -1 : 1;
	if (is_base(a))
		return COMPARE(left->max_write_id, right->max_write_id);
	if (left->min_write_id != right->min_write_id)
		return COMPARE(left->min_write_id, right->min_write_id);
	if (left->max_write_id != right->max_write_id)
		return COMPARE(right->max_write_id, left->max_write_id);
	return COMPARE(left->statement, right->statement);
}

static int
compare_candidates(const void *a, const void *b)
{
	const Candidate *left = a;
	const Candidate *right = b;
	int order = compare_ranges(left, right);

	if (order == 0)
		order = COMPARE(left->directory.kind, right->directory.kind);
	if (order == 0)
		order = COMPARE(right->directory.visibility_id, left->directory.visibility_id);
	return order != 0 ? order : strcmp(left->name, right->name);
}

static bool
base_is_usable(const Candidate *base, const WriteIdList *valid)
{
	int64_t write_id = base->directory.max_write_id;

	/* A compaction has mixed all lower ids together; an overwrite stands on its own. */
	if (is_compacted(base))
		return write_id <= valid->watermark && write_id < valid->lowest_open;
	return write_id_is_valid(valid, write_id);
}

/* Is it the other's twin of the other kind, or another statement of the same write? */
static bool
is_sibling(const AcidDirectory *delta, const AcidDirectory *other)
{
	if (delta->min_write_id != other->min_write_id || delta->max_write_id != other->max_write_id)
		return false;
	if (delta->statement == other->statement)
		return delta->kind != other->kind;
	return other->statement != NO_STATEMENT;
}

/* "covered" is the highest write id that the chosen directories account for. */
static void
choose_deltas(Candidate *deltas, size_t count, int64_t covered, const WriteIdList *valid)
{
	const Candidate *last = NULL;

	for (size_t i = 0; i < count; i++)
	{
		Candidate *delta = &deltas[i];
		const AcidDirectory *range = &delta->directory;

		if (!any_write_id_is_valid(valid, range->min_write_id, range->max_write_id))
			continue;
		if (range->max_write_id > covered)
		{
			if (!any_write_id_is_valid(valid, covered + 1, range->max_write_id))
				continue;
			if (range->min_write_id <= covered && covered > 0)
				delta->first_write_id = covered + 1;
			covered = range->max_write_id;
		}
		else
		{
			if (last == NULL || !is_sibling(range, &last->directory))
				continue;
			delta->first_write_id = last->first_write_id;
		}
		delta->chosen = true;
		last = delta;
	}
}

Selection
choose_directories(Candidate *candidates, size_t count, const WriteIdList *valid)
{
	Candidate *base = NULL;
	size_t bases = 0;
	int64_t covered = 0;

	if (count == 0)
		return SELECTED_WITH_ORIGINALS;
	qsort(candidates, count, sizeof(Candidate), compare_candidates);
	for (size_t i = 0; i < count; i++)
	{
		candidates[i].chosen = false;
		candidates[i].first_write_id = INT64_MIN;
	}

	for (; bases < count && is_base(&candidates[bases]); bases++)
		if (base_is_usable(&candidates[bases], valid) &&
			(base == NULL || compare_ranges(&candidates[bases], base) > 0))
			base = &candidates[bases];
	if (base == NULL && bases > 0 && is_compacted(&candidates[0]))
		return NOT_ENOUGH_HISTORY;
	if (base != NULL)
	{
		base->chosen = true;
		covered = base->directory.max_write_id;
	}

	choose_deltas(candidates + bases, count - bases, covered, valid);
	return base != NULL ? SELECTED_WITH_BASE : SELECTED_WITH_ORIGINALS;
}
