/*
 * write_set.h
 *		What a Hive transaction has updated or deleted, and the test for write conflicts.
 */
#ifndef ACID_HIVE_TXN_WRITE_SET_H
#define ACID_HIVE_TXN_WRITE_SET_H

#include "lock/state.h"

/* The names are folded, and privileges checked. */
extern void add_dynamic_partitions(int64 txn_id, const LockTarget *table, const char **partitions,
								   int count);

/* These two need the manager's lock. */

/* A transaction that another backend has sealed, and whose write set overlaps; or NULL. */
extern Owner *find_committing_rival(Owner *txn);

/* A list of LockTargets of which none contains another. */
extern List *copy_write_set(Owner *txn);

#endif
