/*
 * file_scan.h
 *		The rows of one file, less the deleted ones, decoded a batch at a time.
 */
#ifndef ACID_HIVE_TABLE_FILE_SCAN_H
#define ACID_HIVE_TABLE_FILE_SCAN_H

#include "executor/tuptable.h"

#include "table/pending.h"
#include "table/row_decoder.h"

typedef struct FileScan FileScan;

/* "deletes" may be NULL. */
extern FileScan *file_scan_begin(const Storage *storage, const DataFile *file,
								 const RowShape *shape, const DeleteSet *deletes);

/* Of a segment, the rows that a command sees. */
extern FileScan *file_scan_begin_segment(const Storage *storage, const Segment *segment,
										 const RowShape *shape, CommandId horizon);

/* Also leaves out what this transaction deleted before a command.  Comes before the first row. */
extern void file_scan_apply_pending(FileScan *scan, PendingDeletes *deletes, CommandId horizon);

/* Goes on with the positions from "first" up to "end".  Cheap within the batch last decoded. */
extern void file_scan_set_range(FileScan *scan, uint64 first, uint64 end);

/* Stores a virtual tuple that lasts until the next call. */
extern bool file_scan_next(FileScan *scan, TupleTableSlot *slot);

/* Of the row last returned. */
extern uint64 file_scan_position(const FileScan *scan);
extern RowIdentity file_scan_identity(const FileScan *scan);

extern void file_scan_end(FileScan *scan);

#endif
