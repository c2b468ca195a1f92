/*
 * column_filter.h
 *		A scan's condition on one column, in the forms in which it can be tried before there is a
 *		tuple.  prune.h says which conditions qualify.
 */
#ifndef ACID_HIVE_TABLE_COLUMN_FILTER_H
#define ACID_HIVE_TABLE_COLUMN_FILTER_H

#include "table/filter/key_set.h"
#include "table/filter/string_bounds.h"
#include "table/options.h"

/* What is known of the condition for one way of storing the column.  Either may be NULL. */
typedef struct StoredCondition
{
	KeyDomain domain;
	const KeySet *keys;
	const StringBounds *strings;
} StoredCondition;

typedef struct ColumnFilter
{
	AttrNumber attnum;

	/* private */
	Expr *clause;
	ExprState *condition;
	ExprContext *econtext;
	MemoryContext memory; /* of all that depends on parameters */
	List *stored_conditions;
} ColumnFilter;

/* A list of ColumnFilters, which lasts as long as the scan node. */
extern List *column_filters_create(List *clauses, ScanState *scan);

/* Comes when parameters have changed.  It frees the StoredConditions. */
extern void column_filters_reset(List *filters);

extern bool column_filter_accepts(ColumnFilter *filter, Datum value, bool is_null);
extern const StoredCondition *column_filter_for(ColumnFilter *filter, KeyDomain domain);

/* In the current memory context.  False if any bucket may have rows that pass. */
extern bool column_filters_find_buckets(List *filters, TupleDesc desc, const TableOptions *options,
										Bitmapset **buckets);

#endif
