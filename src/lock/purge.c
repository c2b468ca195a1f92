/*
 * purge.c
 *		Frees a database's locks when it, or the extension, is dropped.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_class.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "lock/purge.h"
#include "lock/space.h"

typedef struct Purge
{
	Oid database;
	Oid ledger_relid; /* invalid for whichever the database has */
	bool at_commit;
	SubTransactionId subxact;
} Purge;

static object_access_hook_type next_object_access_hook = NULL;
static List *purges = NIL; /* in TopTransactionContext */

static void
plan_purge(Oid database, Oid ledger_relid, bool at_commit)
{
	MemoryContext caller_context = MemoryContextSwitchTo(TopTransactionContext);
	Purge *purge = palloc(sizeof(Purge));

	*purge = (Purge){database, ledger_relid, at_commit, GetCurrentSubTransactionId()};
	purges = lappend(purges, purge);
	MemoryContextSwitchTo(caller_context);
}

void
purge_on_rollback(Oid ledger_relid)
{
	plan_purge(MyDatabaseId, ledger_relid, false);
}

/* Any relation of that name will do: the purge checks that it was the ledger. */
static pg_attribute_hot void
note_drop(ObjectAccessType access, Oid class_id, Oid object_id, int sub_id, void *argument)
{
	if (next_object_access_hook != NULL)
		next_object_access_hook(access, class_id, object_id, sub_id, argument);
	if (access != OAT_DROP || sub_id != 0)
		return;
	if (class_id == DatabaseRelationId)
		plan_purge(object_id, InvalidOid, true);
	else if (class_id == RelationRelationId && get_rel_relkind(object_id) == RELKIND_MATVIEW &&
			 strcmp(get_rel_name(object_id), LEDGER_RELATION) == 0)
		plan_purge(MyDatabaseId, object_id, true);
}

static void
carry_out(const Purge *purge)
{
	space_lock(purge->database);
	if (lock_space != NULL &&
		(!OidIsValid(purge->ledger_relid) || purge->ledger_relid == lock_space->ledger_relid))
		space_destroy();
	space_unlock();
}

static pg_attribute_hot void
at_xact_event(XactEvent event, void *unused)
{
	ListCell *cell;

	if (event == XACT_EVENT_PRE_PREPARE && purges != NIL)
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot PREPARE a transaction that has created or dropped acid_hive")));
	if (event != XACT_EVENT_COMMIT && event != XACT_EVENT_ABORT)
		return;
	foreach(cell, purges)
	{
		Purge *purge = lfirst(cell);

		if (purge->at_commit == (event == XACT_EVENT_COMMIT))
			carry_out(purge);
	}
	purges = NIL;
}

static void
at_subxact_event(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
				 void *unused)
{
	ListCell *cell;

	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	foreach(cell, purges)
	{
		Purge *purge = lfirst(cell);

		if (purge->at_commit && purge->subxact >= subxact)
			purges = foreach_delete_current(purges, cell);
	}
}

void
purge_init(void)
{
	next_object_access_hook = object_access_hook;
	object_access_hook = note_drop;
	RegisterXactCallback(at_xact_event, NULL);
	RegisterSubXactCallback(at_subxact_event, NULL);
}
