/*
 * databases.c
 *		What a process that is connected to no database can learn about them.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_database.h"
#include "utils/snapmgr.h"

#include "maintenance/databases.h"

/* DATCONNLIMIT_INVALID_DB, which early releases of 15 lack */
#define HALF_DROPPED (-2)

static bool
is_usable(const FormData_pg_database *database)
{
	return database->datconnlimit != HALF_DROPPED &&
		   (database->datallowconn || !database->datistemplate);
}

static List *
list_databases(bool usable_only, Snapshot snapshot)
{
	MemoryContext caller = CurrentMemoryContext;
	List *databases = NIL;
	Relation catalog;
	SysScanDesc scan;
	HeapTuple tuple;

	StartTransactionCommand();
	(void) GetTransactionSnapshot();
	catalog = table_open(DatabaseRelationId, AccessShareLock);
	scan = systable_beginscan(catalog, InvalidOid, false, snapshot, 0, NULL);
	MemoryContextSwitchTo(caller);

	while ((tuple = systable_getnext(scan)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		if (!usable_only || is_usable(database))
			databases = lappend_oid(databases, database->oid);
	}

	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	CommitTransactionCommand();
	MemoryContextSwitchTo(caller);
	return databases;
}

static bool
is_listed(Oid database, bool usable_only, Snapshot snapshot)
{
	List *databases = list_databases(usable_only, snapshot);
	bool listed = list_member_oid(databases, database);

	list_free(databases);
	return listed;
}

List *
list_usable_databases(void)
{
	return list_databases(true, NULL);
}

bool
database_is_usable(Oid database)
{
	return is_listed(database, true, NULL);
}

bool
database_may_exist(Oid database)
{
	SnapshotData dirty;

	/* Only the first sees a row being added, and only the second surely sees one that moves. */
	InitDirtySnapshot(dirty);
	return is_listed(database, false, &dirty) || is_listed(database, false, NULL);
}

bool
database_is_claimed(Oid database)
{
	LOCKTAG tag;

	/* The lock that a new connection takes */
	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, database, 0);
	return !lock_is_available(&tag, RowExclusiveLock);
}

bool
lock_is_available(const LOCKTAG *tag, LOCKMODE mode)
{
	if (LockAcquire(tag, mode, true, true) == LOCKACQUIRE_NOT_AVAIL)
		return false;
	LockRelease(tag, mode, true);
	return true;
}
