/*
 * ddl_tablespace.c
 *		DROP TABLESPACE, and ALTER DATABASE ... SET TABLESPACE.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "catalog/pg_tablespace.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/tablespace.h"
#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/syscache.h"
#include "utils/wait_event.h"

#include "common/agenda.h"
#include "common/compat.h"
#include "files/warehouse/file_system.h"
#include "files/warehouse/warehouse.h"
#include "table/ddl/ddl_tablespace.h"

/* How long DROP TABLESPACE gives the cleaner to remove the files of dropped tables */
#define CLEANER_WAIT_MS 5000
#define CLEANER_POLL_MS 50

/* Asks the cleaner of each database that has files in this warehouse to look at them. */
static bool
wake_cleaners(const char *root)
{
	bool has_files = false;
	ListCell *cell;

	foreach(cell, list_directory(root, ERROR))
	{
		if (!has_table_directories(psprintf("%s/%s", root, (char *) lfirst(cell))))
			continue;
		has_files = true;
		request_duty(atooid(lfirst(cell)), DUTY_CLEAN, 0, false);
	}
	return has_files;
}

/*
 * A dropped table's files go a moment after the drop, so this waits a little for them.  If any are
 * left, PostgreSQL goes on to report that the tablespace is not empty.
 */
static void
clear_tablespace(Oid tablespace)
{
	char *root = private_warehouse(tablespace);

	LockSharedObject(TableSpaceRelationId, tablespace, 0, AccessExclusiveLock);
	for (int waited = 0; wake_cleaners(root); waited += CLEANER_POLL_MS)
	{
		if (waited >= CLEANER_WAIT_MS)
			return;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, CLEANER_POLL_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	if (!path_is_missing(root))
		(void) warehouse_remove(root);
}

pg_attribute_hot void
tablespace_on_object_access(const ObjectEvent *event)
{
	if (event->access == OAT_DROP && event->class_id == TableSpaceRelationId)
		clear_tablespace(event->object_id);
}

/* The statement runs in another database, from which it cannot record a table's new location. */
static void
check_database_move(const char *name, const char *new_tablespace)
{
	Oid database = get_database_oid(name, true);
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(database));
	Oid tablespace;

	if (!HeapTupleIsValid(tuple))
		return;
	tablespace = ((Form_pg_database) GETSTRUCT(tuple))->dattablespace;
	ReleaseSysCache(tuple);

	if (tablespace != get_tablespace_oid(new_tablespace, false) &&
		has_table_directories(private_database_directory(tablespace, database)))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot move database \"%s\" because acid_hive tables are in its default "
						"tablespace",
						name),
				 errhint("Move its tables with ALTER TABLE ALL IN TABLESPACE instead, or copy it "
						 "with pg_dump and pg_restore.")));
}

void
tablespace_on_utility(const UtilityCall *call)
{
	if (IsA(call->planned->utilityStmt, AlterDatabaseStmt))
	{
		const AlterDatabaseStmt *stmt = (AlterDatabaseStmt *) call->planned->utilityStmt;
		ListCell *cell;

		foreach(cell, stmt->options)
			if (strcmp(lfirst_node(DefElem, cell)->defname, "tablespace") == 0)
				check_database_move(stmt->dbname, defGetString(lfirst(cell)));
	}
	continue_utility(call);
}
