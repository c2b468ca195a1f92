/*
 * cursor.c
 *		Brings a tree of column readers to any row of a file by the cheapest way.
 */
#include "orc/column_reader.h"
#include "orc/search.h"

#include <inttypes.h>

struct OrcCursor
{
	OrcReader *reader;
	OrcColumnReader *root;
	OrcColumnReader *target;
	uint32_t stripe;
	uint64_t row; /* the next one, within the stripe */
};

OrcCursor *
orc_cursor_open(OrcReader *reader, const OrcType *column)
{
	const OrcColumnInfo *info = orc_column_info(reader, column);
	OrcCursor *cursor = orc_arena_allocate_zero(&reader->arena, sizeof(OrcCursor));

	if (!info->has_file_rows)
		orc_fail(reader->file.env, ORC_UNSUPPORTED,
				 "column %u cannot be read without the list, map or union that holds it",
				 column->column);
	cursor->reader = reader;
	cursor->stripe = ORC_NO_STRIPE;
	cursor->root = cursor->target = orc_column_reader_create(reader, &info->type);
	while ((info = info->parent) != NULL)
		cursor->root = orc_column_reader_enclose(reader, &info->type, cursor->root);
	return cursor;
}

/* The last stripe that starts at or before the row, which passes over empty ones. */
uint32_t
orc_stripe_of_row(const OrcFileInfo *info, uint64_t row)
{
	uint32_t next;

	FIND_FIRST(next, 1, info->stripe_count, info->stripe_starts[next] > row);
	return next - 1;
}

/* A struct with no nulls has no stream, and then its index need not be read. */
static bool
has_positions(const OrcColumnReader *column)
{
	return column->vector.type->kind != ORC_STRUCT || column->present.coding != ORC_CODING_ABSENT;
}

/* Some versions of Java's writer leave the first entry of a string column without positions. */
static bool
is_indexed(const OrcCursor *cursor, const OrcColumnReader *column, uint64_t row_group)
{
	for (uint32_t i = 0; i < column->child_count; i++)
		if (!is_indexed(cursor, column->children[i], row_group))
			return false;
	return !has_positions(column) ||
		   orc_group_positions(cursor->reader, column->vector.type, cursor->stripe, row_group)
				   .count > 0;
}

static void
seek_tree(const OrcCursor *cursor, OrcColumnReader *column, uint64_t row_group)
{
	if (has_positions(column))
		orc_column_seek(column, orc_group_positions(cursor->reader, column->vector.type,
													cursor->stripe, row_group));
	for (uint32_t i = 0; i < column->child_count; i++)
		seek_tree(cursor, column->children[i], row_group);
}

static void
start_stripe(OrcCursor *cursor, uint32_t stripe)
{
	orc_column_start(cursor->root, orc_stripe_streams(cursor->reader, stripe));
	cursor->stripe = stripe;
	cursor->row = 0;
}

static void
move_to(OrcCursor *cursor, uint64_t row)
{
	uint64_t group_rows = cursor->reader->info.row_group_rows;
	uint64_t row_group = group_rows > 0 ? row / group_rows : 0;
	uint64_t group_start = row_group * group_rows;

	if (row < cursor->row || group_start > cursor->row)
	{
		if (group_rows > 0 && is_indexed(cursor, cursor->root, row_group))
		{
			seek_tree(cursor, cursor->root, row_group);
			cursor->row = group_start;
		}
		else if (row < cursor->row)
			start_stripe(cursor, cursor->stripe);
	}
	orc_column_skip(cursor->root, row - cursor->row);
}

const OrcVector *
orc_cursor_read(OrcCursor *cursor, uint64_t first, uint32_t count)
{
	const OrcEnv *env = cursor->reader->file.env;
	const OrcFileInfo *info = &cursor->reader->info;
	uint32_t stripe = orc_stripe_of_row(info, first);
	uint64_t row = first - info->stripe_starts[stripe];

	if (first >= info->rows || count > info->stripe_starts[stripe + 1] - first)
		orc_fail(env, ORC_CORRUPT, "no stripe has %u rows from row %" PRIu64, count, first);
	if (count > ORC_MAX_BATCH_VALUES)
		orc_fail(env, ORC_LIMIT, "a batch cannot hold %u rows", count);

	if (stripe != cursor->stripe)
		start_stripe(cursor, stripe);
	if (row != cursor->row)
		move_to(cursor, row);
	orc_column_read(cursor->root, count, NULL);
	cursor->row = row + count;
	return &cursor->target->vector;
}
