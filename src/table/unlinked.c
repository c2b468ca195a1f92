/*
 * unlinked.c
 *		Weak stand-ins that let tables load before the lock manager is in the tree.  They lock
 *		nothing, and this file goes when it is.
 */
#include "postgres.h"

#include "lock/statement.h"
#include "txn/batch.h"
#include "txn/reap.h"

#define WEAK __attribute__((weak))
WEAK void (*txn_commit_hook)(int64 txn_id);
WEAK int64
lock_for_statement(const LockTarget *targets, int count, int64 txn_id)
{
	return 0;
}
WEAK void
unlock_for_statement(int64 lock_id)
{
}
WEAK HiveLockType
lock_type_for_update(void)
{
	return HIVE_SHARED_WRITE;
}
WEAK const char *
lock_type_name(HiveLockType type)
{
	return "UNKNOWN";
}
WEAK int64
lock_id_horizon(void)
{
	return 1;
}
WEAK int64
oldest_lease_on_table(const char *db, const char *table)
{
	return 0;
}
WEAK bool
txn_pin(int64 txn_id)
{
	return true;
}
WEAK bool
txn_is_in_progress(int64 txn_id)
{
	return false;
}
WEAK void
txn_check_usable(int64 txn_id)
{
}
WEAK bool
reap_locks_and_transactions(void)
{
	return false;
}
