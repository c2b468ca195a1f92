/*
 * table_lock.h
 *		Hive's lock on a table or one of its partitions.
 */
#ifndef ACID_HIVE_TABLE_TABLE_LOCK_H
#define ACID_HIVE_TABLE_TABLE_LOCK_H

#include "lock/target.h"

/* "partition" is NULL or "" for the whole table. */
extern LockTarget table_lock_target(Oid relid, const char *partition, HiveLockType type,
									HiveOperation operation);

/* Locks as acid_hive.txn_id if that is set. */
extern void lock_table(Oid relid, const char *partition, HiveLockType type,
					   HiveOperation operation);

#endif
