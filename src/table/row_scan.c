/*
 * row_scan.c
 *		The rows of a table under a snapshot, file after file.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "storage/predicate.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "table/file_scan.h"
#include "table/row_scan.h"
#include "table/segment.h"
#include "table/tid_map.h"
#include "table/view.h"

typedef enum Verdict
{
	VERDICT_UNKNOWN,
	VERDICT_READ,
	VERDICT_SKIP
} Verdict;

typedef struct ScanFile
{
	const PartitionView *partition;
	Verdict *verdict; /* on the partition */
	const DataFile *file;
	Segment *segment; /* NULL if committed */
	uint64 first;	  /* the number of its first row */
	uint64 end;
} ScanFile;

struct RowScan
{
	Relation rel;
	TableState *state;
	CommandId horizon;
	MemoryContext memory;
	RowShape shape;
	PartitionFilter *filter;
	Verdict *verdicts;
	int partition_count;
	List *files;
	uint64 rows;
	RowScanCounts counts;

	uint64 position; /* just past the row last returned */
	uint64 end;
	bool past_last_row;

	const ScanFile *current;
	FileScan *file_scan;
	bool range_is_set;
	TidFile *tids;

	/* The committed deletes of one partition and bucket */
	MemoryContext deletes_memory;
	const ScanFile *deletes_for;
	const DeleteSet *deletes;
};

static void
add_file(RowScan *scan, const PartitionView *partition, const DataFile *file, Segment *segment)
{
	ScanFile *entry = palloc_object(ScanFile);
	uint64 rows = segment ? segment_visible_end(segment, scan->horizon) : (uint64) file->rows;

	*entry = (ScanFile){.partition = partition,
						.verdict = &scan->verdicts[scan->partition_count],
						.file = file,
						.segment = segment,
						.first = scan->rows,
						.end = scan->rows + rows};
	scan->files = lappend(scan->files, entry);
	scan->rows += rows;
}

static void
list_files(RowScan *scan, Snapshot snapshot)
{
	List *partitions = view_partitions(scan->state, NULL, snapshot);
	ListCell *cell;
	ListCell *file;

	scan->verdicts = palloc0_array(Verdict, list_length(partitions));
	foreach(cell, partitions)
	{
		const PartitionView *partition = lfirst(cell);

		foreach(file, partition->data_files)
			add_file(scan, partition, lfirst(file), NULL);
		foreach(file, partition->segments)
			add_file(scan, partition, &((Segment *) lfirst(file))->file, lfirst(file));
		scan->partition_count++;
	}
}

RowScan *
row_scan_begin(Relation rel, Snapshot snapshot, const bool *wanted, PartitionFilter *filter)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "acid_hive scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(memory);
	RowScan *scan = palloc0_object(RowScan);
	TableOptions options;

	table_options(rel, &options);
	scan->rel = rel;
	scan->state = table_state(rel);
	scan->horizon = snapshot_horizon(snapshot);
	scan->memory = memory;
	scan->shape = (RowShape){.partitioned_by = options.partitioned_by, .wanted = wanted};
	scan->filter = filter;
	scan->deletes_memory =
		AllocSetContextCreate(memory, "acid_hive deletes", ALLOCSET_DEFAULT_SIZES);

	PredicateLockRelation(rel, snapshot);
	list_files(scan, snapshot);
	row_scan_restart(scan);
	MemoryContextSwitchTo(caller);
	return scan;
}

void
row_scan_set_range(RowScan *scan, uint64 first, uint64 end)
{
	scan->position = first;
	scan->end = Min(end, scan->rows);
	scan->past_last_row = false;
	scan->range_is_set = false;
}

void
row_scan_restart(RowScan *scan)
{
	/* The filter's parameters may have changed. */
	memset(scan->verdicts, 0, scan->partition_count * sizeof(Verdict));
	row_scan_set_range(scan, 0, scan->rows);
	pgstat_count_heap_scan(scan->rel);
}

static const ScanFile *
file_at(const RowScan *scan, uint64 position)
{
	int low = 0;
	int high = list_length(scan->files) - 1;

	while (low < high)
	{
		int middle = (low + high) / 2;

		if (((const ScanFile *) list_nth(scan->files, middle))->end <= position)
			low = middle + 1;
		else
			high = middle;
	}
	return list_nth(scan->files, low);
}

static bool
file_is_skipped(RowScan *scan, const ScanFile *file)
{
	if (*file->verdict == VERDICT_UNKNOWN)
	{
		bool read =
			scan->filter == NULL || partition_filter_accepts(scan->filter, file->partition->name);

		*file->verdict = read ? VERDICT_READ : VERDICT_SKIP;
		scan->counts.partitions_read += read;
		scan->counts.partitions_skipped += !read;
	}
	return *file->verdict == VERDICT_SKIP;
}

static const DeleteSet *
committed_deletes(RowScan *scan, const ScanFile *file)
{
	const ScanFile *loaded = scan->deletes_for;

	if (loaded == NULL || loaded->partition != file->partition ||
		loaded->file->bucket != file->file->bucket)
	{
		MemoryContext caller = MemoryContextSwitchTo(scan->deletes_memory);

		scan->deletes_for = NULL;
		MemoryContextReset(scan->deletes_memory);
		scan->deletes =
			view_committed_deletes(scan->state->storage, file->partition, file->file->bucket);
		scan->deletes_for = file;
		MemoryContextSwitchTo(caller);
	}
	return scan->deletes;
}

static void
open_file(RowScan *scan, const ScanFile *file, TupleTableSlot *slot)
{
	const Storage *storage = scan->state->storage;
	const PendingPartition *pending = file->partition->pending;
	MemoryContext caller = MemoryContextSwitchTo(scan->memory);

	if (scan->current != NULL)
		file_scan_end(scan->file_scan);
	scan->current = NULL;

	/* Not the relation's descriptor: a rewrite scans after the catalog has the new types. */
	scan->shape.desc = slot->tts_tupleDescriptor;

	if (file->segment != NULL)
	{
		scan->file_scan =
			file_scan_begin_segment(storage, file->segment, &scan->shape, scan->horizon);
		scan->tids = tid_file_for_segment(scan->state, file->segment);
	}
	else
	{
		scan->file_scan =
			file_scan_begin(storage, file->file, &scan->shape, committed_deletes(scan, file));
		scan->tids = tid_file_for_committed(scan->state, file->file);
	}
	if (pending != NULL && pending->deletes != NULL)
		file_scan_apply_pending(scan->file_scan, pending->deletes, scan->horizon);
	scan->current = file;
	scan->counts.files_read++;
	MemoryContextSwitchTo(caller);
}

/* Aims the file scan at the scan's position, passing over skipped files. */
static bool
enter_file(RowScan *scan, TupleTableSlot *slot)
{
	while (scan->position < scan->end)
	{
		const ScanFile *file = file_at(scan, scan->position);

		CHECK_FOR_INTERRUPTS();
		if (file_is_skipped(scan, file))
		{
			scan->position = file->end;
			continue;
		}
		if (file != scan->current)
			open_file(scan, file, slot);
		file_scan_set_range(scan->file_scan, scan->position - file->first, scan->end - file->first);
		scan->range_is_set = true;
		return true;
	}
	return false;
}

static inline bool
next_forward(RowScan *scan, TupleTableSlot *slot)
{
	while (scan->range_is_set || enter_file(scan, slot))
	{
		if (file_scan_next(scan->file_scan, slot))
		{
			uint64 position = file_scan_position(scan->file_scan);

			scan->position = scan->current->first + position + 1;
			tid_for_position(scan->tids, position, &slot->tts_tid);
			slot->tts_tableOid = RelationGetRelid(scan->rel);
			return true;
		}
		scan->position = Min(scan->current->end, scan->end);
		scan->range_is_set = false;
	}
	scan->past_last_row = true;
	return false;
}

static bool
next_backward(RowScan *scan, TupleTableSlot *slot)
{
	/* The rows numbered below this are left to try. */
	uint64 remaining = scan->past_last_row ? scan->rows : Max(scan->position, 1) - 1;

	while (remaining > 0)
	{
		const ScanFile *file = file_at(scan, remaining - 1);

		if (file_is_skipped(scan, file))
		{
			remaining = file->first;
			continue;
		}
		row_scan_set_range(scan, remaining - 1, remaining);
		if (next_forward(scan, slot))
			break;
		remaining--;
	}
	row_scan_set_range(scan, remaining, scan->rows);
	return remaining > 0;
}

bool
row_scan_next(RowScan *scan, ScanDirection direction, TupleTableSlot *slot)
{
	if (ScanDirectionIsBackward(direction) ? next_backward(scan, slot) : next_forward(scan, slot))
	{
		pgstat_count_heap_getnext(scan->rel);
		return true;
	}
	ExecClearTuple(slot);
	return false;
}

uint64
row_scan_numbered_rows(const RowScan *scan)
{
	return scan->rows;
}

const RowScanCounts *
row_scan_counts(const RowScan *scan)
{
	return &scan->counts;
}

void
row_scan_end(RowScan *scan)
{
	MemoryContextDelete(scan->memory);
}
