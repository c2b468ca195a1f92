/*
 * databases.h
 *		What a process that is connected to no database can learn about them.
 */
#ifndef ACID_HIVE_MAINTENANCE_DATABASES_H
#define ACID_HIVE_MAINTENANCE_DATABASES_H

#include "nodes/pg_list.h"
#include "storage/lock.h"

/* These three run their own transaction.  Usable ones are neither half dropped nor template0. */
extern List *list_usable_databases(void);
extern bool database_is_usable(Oid database);
/* Counts one whose creation or removal has yet to commit. */
extern bool database_may_exist(Oid database);

/* Is somebody dropping, renaming, moving or copying it, or waiting to? */
extern bool database_is_claimed(Oid database);

/* False if a conflicting lock is held or awaited.  Never waits, and keeps nothing. */
extern bool lock_is_available(const LOCKTAG *tag, LOCKMODE mode);

#endif
