/*
 * file_scan.h
 *		The rows of one file, less the deleted ones, decoded a batch at a time.
 */
#ifndef ACID_HIVE_TABLE_FILE_SCAN_H
#define ACID_HIVE_TABLE_FILE_SCAN_H

#include "executor/tuptable.h"

#include "layout/delete_set.h"
#include "table/manifest.h"
#include "table/options.h"

/* What a scan returns.  It outlives the scan. */
typedef struct RowShape
{
	TupleDesc desc;
	KeyColumns partitioned_by;
	const bool *wanted; /* by attribute, or NULL for all; the others come back null */
	bool with_identity;
} RowShape;

typedef struct FileScan FileScan;

/* "deletes" may be NULL. */
extern FileScan *file_scan_begin(const Storage *storage, const DataFile *file,
								 const RowShape *shape, const DeleteSet *deletes);

/* Stores a virtual tuple that lasts until the next call. */
extern bool file_scan_next(FileScan *scan, TupleTableSlot *slot);

/* Of the row last returned. */
extern RowIdentity file_scan_identity(const FileScan *scan);

extern void file_scan_end(FileScan *scan);

#endif
