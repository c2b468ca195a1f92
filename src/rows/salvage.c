/*
 * salvage.c
 *		Copies rows that are about to leave a partition into new history files.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "catalog/table_state.h"
#include "catalog/verify.h"
#include "common/subtransaction.h"
#include "files/event_writer.h"
#include "rows/row_scan.h"
#include "rows/salvage.h"

typedef struct Salvage
{
	const Storage *storage;
	RowEncoder *encoder;
	OrcChunking chunking;
	EventWriter *writer; /* NULL before the first row */
	int bucket;
	List *files;
} Salvage;

static void
finish_file(Salvage *salvage)
{
	if (salvage->writer != NULL)
		salvage->files = lappend(salvage->files, event_writer_finish(salvage->writer));
}

static void
turn_to_bucket(Salvage *salvage, int bucket)
{
	if (salvage->writer != NULL && salvage->bucket == bucket)
		return;
	finish_file(salvage);
	salvage->writer =
		event_writer_create(salvage->storage, salvage->encoder, salvage->chunking, bucket);
	salvage->bucket = bucket;
}

/* Only the address tells a row here.  The write id is one that says that it needs no mapping. */
List *
salvage_rows(Relation rel, const char *partition, const Past *past, Snapshot snapshot)
{
	TupleTableSlot *slot = MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsVirtual);
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "acid_hive salvage", ALLOCSET_DEFAULT_SIZES);
	ScanCounts counts = {.is_secret = true};
	ScanRequest request = {.past = past,
						   .only_partitions = list_make1(unconstify(char *, partition)),
						   .counts = &counts};
	Salvage salvage = {table_state(rel)->storage};
	TableOptions options;
	RowScan *scan;

	table_options(rel, &options);
	salvage.encoder = row_encoder_create(RelationGetDescr(rel), &options.partitioned_by);
	salvage.chunking =
		(OrcChunking){options.chunking.compression, ORC_CHUNK_SIZE, ORC_ROW_GROUP_ROWS};
	scan = row_scan_begin(rel, snapshot, &request);
	while (row_scan_next(scan, ForwardScanDirection, slot))
	{
		RowIdentity identity = {.write_id = salvage.storage->last_mapped_write_id + 1,
								.row_id = tid_to_address(&slot->tts_tid)};
		MemoryContext caller;

		turn_to_bucket(&salvage, row_scan_bucket(scan, slot));
		identity.bucket_property = bucket_property(salvage.bucket, 0);
		caller = MemoryContextSwitchTo(row_memory);
		event_writer_insert(salvage.writer, &identity, slot->tts_values, slot->tts_isnull);
		MemoryContextSwitchTo(caller);
		MemoryContextReset(row_memory);
	}
	finish_file(&salvage);
	row_scan_end(scan);
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextDelete(row_memory);
	return salvage.files;
}

typedef struct SalvageCall
{
	Relation rel;
	const char *partition;
	const Past *past;
	Snapshot snapshot;
	List **files;
} SalvageCall;

static void
call_salvage(void *argument)
{
	const SalvageCall *call = argument;

	*call->files = salvage_rows(call->rel, call->partition, call->past, call->snapshot);
}

bool
try_salvage_rows(Relation rel, const char *partition, const Past *past, Snapshot snapshot,
				 List **files)
{
	ErrorData *error =
		try_in_subtransaction(call_salvage, &(SalvageCall){rel, partition, past, snapshot, files});

	if (error != NULL && !is_fault_of_file(error->sqlerrcode) &&
		error->sqlerrcode != ERRCODE_DISK_FULL)
		ReThrowError(error);
	return error == NULL;
}

List *
keep_salvaged_files(const Storage *storage, const char *partition, List *files)
{
	List *kept = NIL;
	ListCell *cell;

	foreach(cell, files)
		kept = lappend(kept, warehouse_keep_new_file(storage, partition, lfirst(cell)));
	return kept;
}
