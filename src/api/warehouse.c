/*
 * warehouse.c
 *		Whether this server may clean the database's files in a shared warehouse, and taking over.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"

#include "common/wakeup.h"
#include "maintenance/query.h"
#include "maintenance/sweep.h"
#include "table/store/ownership.h"
#include "table/store/storage.h"

PG_FUNCTION_INFO_V1(acid_hive_owns_location);
PG_FUNCTION_INFO_V1(acid_hive_adopt_warehouse);

Datum
acid_hive_owns_location(PG_FUNCTION_ARGS)
{
	const Storage *storage = storage_find(PG_GETARG_OID(0));

	PG_RETURN_BOOL(storage == NULL || server_owns_path(storage->location));
}

Datum
acid_hive_adopt_warehouse(PG_FUNCTION_ARGS)
{
	ListCell *cell;

	PreventCommandDuringRecovery("adopt_warehouse()");
	foreach(cell, storage_list())
	{
		const Storage *storage = lfirst(cell);

		if (storage_is_shared(storage))
			stamp_ownership(storage->location, true);
	}

	/* A directory from before pg_upgrade may hold dropped tables only. */
	foreach(cell, query("SELECT storage_id, location FROM acid_hive.obsolete_directories"
						" WHERE directory = '' AND location LIKE '/%'",
						""))
	{
		const char *location = row_text(lfirst(cell), 1);

		if (is_own_location(location, row_oid(lfirst(cell), 0)) && !server_owns_path(location))
			stamp_ownership(location, true);
	}
	wake_worker(DUTY_CLEAN);
	PG_RETURN_VOID();
}
