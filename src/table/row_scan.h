/*
 * row_scan.h
 *		The rows of a table under a snapshot, file after file.
 *
 * Rows are numbered through all the files, deleted ones included, so that a scan can also go
 * backward or take samples.
 */
#ifndef ACID_HIVE_TABLE_ROW_SCAN_H
#define ACID_HIVE_TABLE_ROW_SCAN_H

#include "access/sdir.h"

#include "table/prune.h"
#include "table/row_decoder.h"

typedef struct RowScan RowScan;

typedef struct RowScanCounts
{
	int64 partitions_read;
	int64 partitions_skipped;
	int64 files_read;
} RowScanCounts;

/*
 * Lives in the current memory context.  Reads the manifest now and the files later.  "wanted" is
 * as in RowShape, and "filter" may be NULL.
 */
extern RowScan *row_scan_begin(Relation rel, Snapshot snapshot, const bool *wanted,
							   PartitionFilter *filter);

/* Every call passes a slot of the same descriptor. */
extern bool row_scan_next(RowScan *scan, ScanDirection direction, TupleTableSlot *slot);

extern void row_scan_restart(RowScan *scan);

extern uint64 row_scan_numbered_rows(const RowScan *scan);
/* Goes on, forward, with the rows numbered from "first" up to "end". */
extern void row_scan_set_range(RowScan *scan, uint64 first, uint64 end);

extern const RowScanCounts *row_scan_counts(const RowScan *scan);
extern void row_scan_end(RowScan *scan);

#endif
