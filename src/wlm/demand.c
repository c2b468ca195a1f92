/*
 * demand.c
 *		How far a plan governs a statement.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_proc.h"
#include "commands/extension.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "table/locking/statement_locks.h"
#include "wlm/activation.h"
#include "wlm/demand.h"

static Oid
our_schema(void)
{
	static Oid schema = InvalidOid;
	static uint64 found_at_reading = 0;

	if (found_at_reading != plan_readings)
		schema = get_namespace_oid("acid_hive", true);
	found_at_reading = plan_readings;
	return schema;
}

/* A plan names the functions that it calls only by their hashes in the system cache. */
static List *
list_our_function_hashes(void)
{
	Relation depends = table_open(DependRelationId, AccessShareLock);
	List *hashes = NIL;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(ExtensionRelationId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(get_extension_oid("acid_hive", true)));
	scan = systable_beginscan(depends, DependReferenceIndexId, true, NULL, lengthof(keys), keys);
	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_depend member = (Form_pg_depend) GETSTRUCT(tuple);

		if (member->classid == ProcedureRelationId)
			hashes = lappend_int(
				hashes, (int) GetSysCacheHashValue1(PROCOID, ObjectIdGetDatum(member->objid)));
	}
	systable_endscan(scan);
	table_close(depends, AccessShareLock);
	return hashes;
}

static bool
is_our_function(const PlanInvalItem *item)
{
	static List *hashes = NIL;
	static uint64 listed_at_reading = 0;

	if (item->cacheId != PROCOID)
		return false;
	if (listed_at_reading != plan_readings)
	{
		List *found = list_our_function_hashes();
		MemoryContext caller_context = MemoryContextSwitchTo(TopMemoryContext);
		List *old = hashes;

		hashes = list_copy(found);
		MemoryContextSwitchTo(caller_context);
		list_free(old);
		listed_at_reading = plan_readings;
	}
	return list_member_int(hashes, (int) item->hashValue);
}

static bool
belongs_to_user(Oid relid)
{
	return relid >= FirstNormalObjectId && get_rel_namespace(relid) != our_schema();
}

Demand
demand_of_query(const PlannedStmt *planned)
{
	Demand demand = DEMAND_CPU;
	ListCell *cell;

	foreach(cell, planned->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (!OidIsValid(entry->relid))
			continue;
		if (!belongs_to_user(entry->relid))
			demand = DEMAND_NOTHING;
		else if (entry->relkind != RELKIND_VIEW && entry->relkind != RELKIND_SEQUENCE)
			return DEMAND_SLOT;
	}
	foreach(cell, planned->invalItems)
		if (demand == DEMAND_CPU && is_our_function(lfirst(cell)))
			demand = DEMAND_NOTHING;
	return demand;
}

bool
start_may_wait(const PlannedStmt *planned)
{
	ListCell *cell;

	foreach(cell, planned->rtable)
	{
		const RangeTblEntry *entry = lfirst(cell);

		if (entry->relkind == RELKIND_FOREIGN_TABLE || entry->relkind == RELKIND_PARTITIONED_TABLE)
			return true;
	}
	return uses_our_tables(planned);
}

Demand
demand_of_utility(const Node *statement)
{
	if (IsA(statement, CopyStmt))
	{
		const RangeVar *table = ((const CopyStmt *) statement)->relation;

		if (table != NULL && belongs_to_user(RangeVarGetRelid(table, NoLock, true)))
			return DEMAND_SLOT;
	}
	else if (IsA(statement, CallStmt))
	{
		if (get_func_namespace(((const CallStmt *) statement)->funcexpr->funcid) != our_schema())
			return DEMAND_CPU;
	}
	else if (IsA(statement, DoStmt))
		return DEMAND_CPU;
	return DEMAND_NOTHING;
}

bool
is_governed_utility(const Node *statement)
{
	switch (nodeTag(statement))
	{
		case T_CallStmt:
		case T_CopyStmt:
		case T_CreateTableAsStmt:
		case T_DeclareCursorStmt:
		case T_DoStmt:
		case T_ExecuteStmt:
		case T_ExplainStmt:
		case T_FetchStmt:
		case T_RefreshMatViewStmt:
			return true;
		default:
			return false;
	}
}
