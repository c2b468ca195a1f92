/*
 * deadlock.h
 *		Finding cycles of waits.  The caller holds the manager's lock.
 */
#ifndef ACID_HIVE_LOCK_DEADLOCK_H
#define ACID_HIVE_LOCK_DEADLOCK_H

#include "lock/state.h"

/*
 * The id of the blocker through which a waiting request waits for itself, or 0.  PostgreSQL's own
 * locks cost more to follow, and are left out unless "thorough" is set.
 */
extern int64 find_deadlock(Request *request, bool thorough);

/* Likewise for this backend's wait for the Hive transaction that it watches. */
extern bool txn_wait_is_deadlocked(void);

/*
 * Does any of these backends wait for this one, directly or through others?  A lease or a Hive
 * transaction of the current role counts as this backend's, since it may be.  lock_space may be
 * NULL.
 */
extern bool any_waits_for_me(PGPROC **procs, int count);

#endif
