/*
 * import_columns.h
 *		Finds the table's column for each column of a file and each key of its partition.
 */
#ifndef ACID_HIVE_TABLE_IMPORT_COLUMNS_H
#define ACID_HIVE_TABLE_IMPORT_COLUMNS_H

#include "access/tupdesc.h"

#include "table/import/import_listing.h"

/* Where an attribute's values come from: a field, a key, or neither. */
typedef struct ColumnSource
{
	const OrcType *field;
	int field_index; /* among the row's children, or WHOLE_ROW */
	const SourceKey *key;
} ColumnSource;

#define WHOLE_ROW (-1)

/*
 * One entry for each attribute of a table or composite type.  Names match in any letter case.
 * Hive's "_col0", "_col1" and so on match by position among the attributes that are not keys, as
 * does a row that is no struct.  A field or key that has no attribute is an error.
 */
extern ColumnSource *match_columns(const OrcType *row, List *keys, TupleDesc desc);

#endif
