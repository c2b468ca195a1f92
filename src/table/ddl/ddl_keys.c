/*
 * ddl_keys.c
 *		Keeps every row in the partition and bucket where it belongs when the keys change.
 *
 * A partition's name holds the names of its columns and the text of their values, and a bucket
 * depends on the types of its columns.  When any of that changes, the table is rewritten.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/cluster.h"
#include "commands/tablecmds.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "common/compat.h"
#include "table/access_method.h"
#include "table/ddl/ddl.h"
#include "table/options.h"
#include "table/write/erasure.h"

/* A table as it was before the statement changed its columns. */
typedef struct ColumnChange
{
	Oid relid;
	Oid filenode;
	TupleDesc desc;
	TableOptions options;
	AttrNumber dropped_key;
} ColumnChange;

/* Reads the rows as "stored_as" describes them, and writes them again under new options. */
static void
rewrite_table(Oid relid, TupleDesc stored_as, List *new_options)
{
	Relation rel = table_open(relid, AccessExclusiveLock);
	char persistence = rel->rd_rel->relpersistence;
	Oid transient_id;
	Relation transient;
	Snapshot snapshot;
	TableScanDesc scan;
	TupleTableSlot *old_row;
	TupleTableSlot *new_row;
	CommandId command;

	CheckTableNotInUse(rel, "ALTER TABLE");
	transient_id = make_new_heap(relid, rel->rd_rel->reltablespace, rel->rd_rel->relam, persistence,
								 AccessExclusiveLock);
	store_options(transient_id, new_options);
	transient = table_open(transient_id, AccessExclusiveLock);

	command = GetCurrentCommandId(true);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	old_row = MakeSingleTupleTableSlot(stored_as, table_slot_callbacks(rel));
	new_row = table_slot_create(transient, NULL);
	scan = table_beginscan(rel, snapshot, 0, NULL);
	outdate_old_files(rel, command);
	while (table_scan_getnextslot(scan, ForwardScanDirection, old_row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(old_row);
		ExecClearTuple(new_row);
		memcpy(new_row->tts_values, old_row->tts_values, stored_as->natts * sizeof(Datum));
		memcpy(new_row->tts_isnull, old_row->tts_isnull, stored_as->natts * sizeof(bool));
		table_tuple_insert(transient, ExecStoreVirtualTuple(new_row), command, 0, NULL);
	}
	table_endscan(scan);
	table_finish_bulk_insert(transient, 0);
	ExecDropSingleTupleTableSlot(old_row);
	ExecDropSingleTupleTableSlot(new_row);
	UnregisterSnapshot(snapshot);
	table_close(transient, NoLock);
	table_close(rel, NoLock);

	finish_heap_swap(relid, transient_id, false, false, true, true, RecentXmin,
					 ReadNextMultiXactId(), persistence);
	CommandCounterIncrement();
}

static bool
same_key(const KeyColumns *a, const KeyColumns *b)
{
	return a->count == b->count &&
		   memcmp(a->attnums, b->attnums, a->count * sizeof(AttrNumber)) == 0;
}

void
change_options(Oid relid, List *list)
{
	Relation rel = table_open(relid, NoLock);
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	TableOptions old;
	TableOptions new;

	table_options(rel, &old);
	table_close(rel, NoLock);

	list = check_options(list, desc, &new);
	if (!same_key(&old.partitioned_by, &new.partitioned_by) ||
		!same_key(&old.clustered_by, &new.clustered_by) || old.buckets != new.buckets)
		rewrite_table(relid, desc, list);
	store_options(relid, list);
}

static ColumnChange *
find_change(const DdlStatement *ddl, Oid relid)
{
	ListCell *cell;

	foreach(cell, ddl->column_changes)
		if (((ColumnChange *) lfirst(cell))->relid == relid)
			return lfirst(cell);
	return NULL;
}

/* Called before the change is visible in "rel". */
void
note_column_change(DdlStatement *ddl, Relation rel, AttrNumber attnum, bool dropped)
{
	ColumnChange *change = find_change(ddl, RelationGetRelid(rel));

	if (change == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(ddl->memory);

		change = palloc0(sizeof(ColumnChange));
		change->relid = RelationGetRelid(rel);
		change->filenode = rel->rd_rel->relfilenode;
		change->desc = CreateTupleDescCopy(RelationGetDescr(rel));
		table_options(rel, &change->options);
		ddl->column_changes = lappend(ddl->column_changes, change);
		MemoryContextSwitchTo(caller);
	}

	/* It is too early to refuse: CASCADE can drop a column on its way to dropping the table. */
	if (dropped && (key_has_column(&change->options.partitioned_by, attnum) ||
					key_has_column(&change->options.clustered_by, attnum)))
		change->dropped_key = attnum;
}

void
refuse_dropped_key_columns(const DdlStatement *ddl)
{
	ListCell *cell;

	foreach(cell, ddl->column_changes)
	{
		ColumnChange *change = lfirst(cell);
		AttrNumber attnum = change->dropped_key;
		const char *option;

		if (attnum == InvalidAttrNumber || !is_acid_hive_relid(change->relid))
			continue;
		option = key_has_column(&change->options.partitioned_by, attnum) ? OPTION_PARTITIONED_BY
																		 : OPTION_CLUSTERED_BY;
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot drop column \"%s\" of table \"%s\" because it is in option \"%s\"",
						NameStr(TupleDescAttr(change->desc, attnum - 1)->attname),
						get_rel_name(change->relid), option),
				 errhint("First change the option with ALTER TABLE ... SET or RESET.")));
	}
}

/* Both kinds of string have the same names and hashes. */
static Oid
key_type(Form_pg_attribute column)
{
	Oid type = getBaseType(column->atttypid);

	return type == VARCHAROID ? TEXTOID : type;
}

/* Gives the key's columns in "desc" their former names and types.  Returns whether that matters. */
static bool
restore_key_columns(TupleDesc desc, TupleDesc former, const KeyColumns *key, bool names_matter)
{
	bool matters = false;

	for (int i = 0; i < key->count; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, key->attnums[i] - 1);
		Form_pg_attribute was = TupleDescAttr(former, key->attnums[i] - 1);

		if (key_type(column) != key_type(was) ||
			(names_matter && strcmp(NameStr(column->attname), NameStr(was->attname)) != 0))
			matters = true;
		/* With no rewrite, the two types have the same length and alignment. */
		column->attname = was->attname;
		column->atttypid = was->atttypid;
		column->atttypmod = was->atttypmod;
	}
	return matters;
}

static List *
options_with_present_names(const ColumnChange *change, TupleDesc desc)
{
	List *list = stored_options(change->relid);
	ListCell *cell;

	foreach(cell, list)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, OPTION_PARTITIONED_BY) == 0)
			option->arg =
				(Node *) makeString(format_key_columns(&change->options.partitioned_by, desc));
		else if (strcmp(option->defname, OPTION_CLUSTERED_BY) == 0)
			option->arg =
				(Node *) makeString(format_key_columns(&change->options.clustered_by, desc));
	}
	return list;
}

static void
follow_column_change(const ColumnChange *change)
{
	Relation rel = table_open(change->relid, NoLock);
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(rel));
	bool was_rewritten = rel->rd_rel->relfilenode != change->filenode;
	List *list = options_with_present_names(change, desc);
	TableOptions options;
	bool misplaced;

	table_close(rel, NoLock);
	list = check_options(list, desc, &options);
	if (!equal(list, stored_options(change->relid)))
		store_options(change->relid, list);
	if (was_rewritten)
		return;

	misplaced = restore_key_columns(desc, change->desc, &options.partitioned_by, true);
	misplaced |= restore_key_columns(desc, change->desc, &options.clustered_by, false);
	if (misplaced)
		rewrite_table(change->relid, desc, list);
}

void
follow_column_changes(const DdlStatement *ddl)
{
	ListCell *cell;

	CommandCounterIncrement();
	refuse_dropped_key_columns(ddl);
	foreach(cell, ddl->column_changes)
		if (is_acid_hive_relid(((ColumnChange *) lfirst(cell))->relid))
			follow_column_change(lfirst(cell));
}
