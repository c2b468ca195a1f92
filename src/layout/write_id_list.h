/*
 * write_id_list.h
 *		Hive's snapshot of a table: "db.table:watermark:lowest open:open,ids:aborted,ids".
 */
#ifndef ACID_HIVE_LAYOUT_WRITE_ID_LIST_H
#define ACID_HIVE_LAYOUT_WRITE_ID_LIST_H

#include "orc/orc.h"

typedef struct WriteIdList
{
	int64_t watermark;
	int64_t lowest_open; /* INT64_MAX if none is */
	int64_t *invalid;	 /* the open and the aborted: ascending and distinct */
	size_t invalid_count;
} WriteIdList;

#define EVERY_WRITE_ID ((WriteIdList){.watermark = INT64_MAX, .lowest_open = INT64_MAX})

/* Allocates list->invalid if it returns true. */
extern bool parse_write_id_list(const OrcEnv *env, const char *text, WriteIdList *list);

/* Is some id from "low" to "high", inclusive, committed in this snapshot? */
extern bool any_write_id_is_valid(const WriteIdList *list, int64_t low, int64_t high);

static inline bool
write_id_is_valid(const WriteIdList *list, int64_t write_id)
{
	return any_write_id_is_valid(list, write_id, write_id);
}

#endif
