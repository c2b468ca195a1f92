/*
 * positions.c
 *		Remembers where row groups start, so that reading single rows does not parse an index for each.
 *
 * Only the positions are kept, which are a small part of a row index.  When they have come to
 * MOST_KEPT_BYTES, all are forgotten.
 */
#include "orc/tail.h"

#include <string.h>

#define MOST_KEPT_BYTES ((size_t) 12 * 1024 * 1024)
#define MOST_KEPT_STRIPES 512

/* One column's positions in one stripe */
typedef struct OrcStripePositions
{
	uint32_t stripe;
	size_t group_count;
	OrcPositions groups[];
} OrcStripePositions;

static void *
allocate_kept(OrcReader *reader, size_t size)
{
	reader->positions_bytes += size;
	return orc_arena_allocate_zero(&reader->positions_arena, size);
}

static void
forget_positions(OrcReader *reader)
{
	for (uint32_t i = 0; i < reader->info.column_count; i++)
		reader->columns[i].positions = NULL;
	orc_arena_reset(&reader->positions_arena);
	reader->positions_bytes = 0;
}

static OrcStripePositions *
copy_positions(OrcReader *reader, uint32_t stripe, const Orc__Pb__RowIndex *index)
{
	OrcStripePositions *kept =
		allocate_kept(reader, sizeof(OrcStripePositions) + index->n_groups * sizeof(OrcPositions));

	kept->stripe = stripe;
	kept->group_count = index->n_groups;
	for (size_t i = 0; i < index->n_groups; i++)
	{
		const Orc__Pb__RowGroup *group = index->groups[i];
		size_t size = group->n_positions * sizeof(uint64_t);

		if (size > 0)
			kept->groups[i] = (OrcPositions){
				memcpy(allocate_kept(reader, size), group->positions, size), group->n_positions};
	}
	return kept;
}

OrcPositions
orc_group_positions(OrcReader *reader, const OrcType *column, uint32_t stripe, uint64_t row_group)
{
	OrcColumnInfo *info = orc_column_info(reader, column);
	uint32_t slot_count = ORC_MIN(reader->info.stripe_count, MOST_KEPT_STRIPES);
	uint32_t slot = stripe % slot_count;
	OrcStripePositions *kept = info->positions != NULL ? info->positions[slot] : NULL;

	if (kept == NULL || kept->stripe != stripe)
	{
		if (reader->positions_bytes > MOST_KEPT_BYTES)
			forget_positions(reader);
		if (info->positions == NULL)
			info->positions = allocate_kept(reader, slot_count * sizeof(OrcStripePositions *));
		kept = copy_positions(reader, stripe, orc_row_index(reader, column, stripe));
		info->positions[slot] = kept;
	}
	return row_group < kept->group_count ? kept->groups[row_group] : (OrcPositions){0};
}
