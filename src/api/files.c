/*
 * files.c
 *		location() and files(): where a table's files are, for other engines and for people.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/objectaddress.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "table/access_method.h"
#include "table/segment.h"
#include "table/view.h"

#define FILES_COLUMNS 9

/* Whoever knows the files can count the rows, so this needs what a count of them all needs. */
static Relation
open_for_reading(Oid relid)
{
	Relation rel = table_open(relid, AccessShareLock);
	AclResult access = pg_class_aclcheck(relid, GetUserId(), ACL_SELECT);

	if (access != ACLCHECK_OK)
		aclcheck_error(access, get_relkind_objtype(rel->rd_rel->relkind),
					   RelationGetRelationName(rel));
	if (!is_acid_hive_table(rel))
		ereport(ERROR, (errcode(ERRCODE_WRONG_OBJECT_TYPE),
						errmsg("\"%s\" is not an acid_hive table", RelationGetRelationName(rel))));
	if (check_enable_rls(relid, InvalidOid, true) == RLS_ENABLED)
		ereport(ERROR, (errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
						errmsg("cannot show the files of \"%s\" to a role under its row security",
							   RelationGetRelationName(rel))));
	return rel;
}

PG_FUNCTION_INFO_V1(acid_hive_location);

Datum
acid_hive_location(PG_FUNCTION_ARGS)
{
	Relation rel = open_for_reading(PG_GETARG_OID(0));
	char *location = absolute_location(storage_of(rel));

	table_close(rel, NoLock);
	PG_RETURN_TEXT_P(cstring_to_text(location));
}

static void
put_file(ReturnSetInfo *result, const DataFile *file, bool is_written)
{
	bool is_partitioned = file->partition[0] != '\0';
	Datum values[FILES_COLUMNS] = {CStringGetTextDatum(file->partition_path),
								   CStringGetTextDatum(file->directory_name),
								   CStringGetTextDatum(file->name),
								   CStringGetTextDatum(directory_kind_name(file->directory.kind)),
								   Int64GetDatum(file->directory.min_write_id),
								   Int64GetDatum(file->directory.max_write_id),
								   Int64GetDatum(file->rows),
								   Int64GetDatum(file->bytes),
								   CStringGetTextDatum(file->partition)};
	bool nulls[FILES_COLUMNS] = {[0] = !is_partitioned, [7] = !is_written, [8] = !is_partitioned};

	CHECK_FOR_INTERRUPTS();
	tuplestore_putvalues(result->setResult, result->setDesc, values, nulls);
}

static int
compare_files(const ListCell *left, const ListCell *right)
{
	const DataFile *a = lfirst(left);
	const DataFile *b = lfirst(right);

	if (a->directory.max_write_id != b->directory.max_write_id)
		return a->directory.max_write_id < b->directory.max_write_id ? -1 : 1;
	if (a->directory.kind != b->directory.kind)
		return (int) a->directory.kind - (int) b->directory.kind;
	if (a->directory.statement != b->directory.statement)
		return a->directory.statement - b->directory.statement;
	return a->bucket - b->bucket;
}

static void
put_pending_file(ReturnSetInfo *result, const Storage *storage, DataFile file)
{
	char directory[ACID_NAME_SIZE];
	char name[ACID_NAME_SIZE];

	format_directory_name(&file.directory, directory);
	format_bucket_name(file.bucket, name);
	file.partition_path = partition_path(storage, file.partition, file.directory.max_write_id);
	file.directory_name = directory;
	file.name = name;
	put_file(result, &file, false);
}

static void
count_victim(void *counts, const RowIdentity *victim)
{
	((int64 *) counts)[bucket_of_property(victim->bucket_property)]++;
}

static void
put_pending_files(ReturnSetInfo *result, const TableState *state, const PartitionView *view)
{
	const PendingPartition *partition = view->pending;
	const Erasure *erasure = visible_erasure(partition, AFTER_ALL_COMMANDS);
	int64 write_id = state->pending->write_id;
	int64 *counts;
	ListCell *cell;

	foreach(cell, view->segments)
	{
		const Segment *segment = lfirst(cell);
		DataFile file = segment->file;

		file.rows = (int64) event_writer_rows(segment->writer);
		if (segment->in_base)
			file.directory =
				(AcidDirectory){DIRECTORY_BASE, 0, file.directory.max_write_id, NO_STATEMENT, 0};
		put_pending_file(result, state->storage, file);
	}
	if (partition->deletes == NULL)
		return;

	counts = palloc0_array(int64, MAX_BUCKETS);
	pending_deletes_visit(partition->deletes, erasure ? erasure->stamp : NO_STAMP, count_victim,
						  counts);
	for (int bucket = 0; bucket < MAX_BUCKETS; bucket++)
		if (counts[bucket] > 0)
			put_pending_file(
				result, state->storage,
				(DataFile){.partition = view->name,
						   .directory = {DIRECTORY_DELETE_DELTA, write_id, write_id, 0, 0},
						   .bucket = bucket,
						   .rows = counts[bucket]});
	pfree(counts);
}

PG_FUNCTION_INFO_V1(acid_hive_files);

Datum
acid_hive_files(PG_FUNCTION_ARGS)
{
	Relation rel = open_for_reading(PG_GETARG_OID(0));
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	TableState *state = table_state(rel);
	ListCell *cell;
	ListCell *file;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, view_partitions(state, NULL, GetActiveSnapshot()))
	{
		const PartitionView *view = lfirst(cell);
		List *files = list_concat_copy(view->data_files, view->delete_files);

		list_sort(files, compare_files);
		foreach(file, files)
			put_file(result, lfirst(file), true);
		if (view->pending != NULL)
			put_pending_files(result, state, view);
	}
	table_close(rel, NoLock);
	return (Datum) 0;
}
