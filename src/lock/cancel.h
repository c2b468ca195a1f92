/*
 * cancel.h
 *		Taking locks away from their holders.
 */
#ifndef ACID_HIVE_LOCK_CANCEL_H
#define ACID_HIVE_LOCK_CANCEL_H

#include "nodes/pg_list.h"

/* Each returns false if it had already ended, and raises 42501 unless the role may cancel it. */
extern bool cancel_lock(int64 lock_id, const char *reason);
extern bool cancel_txn(int64 txn_id, const char *reason);

/*
 * Cancels the leases, of those that the role may cancel, that have had no heartbeat for this many
 * microseconds.  Returns pointers to their ids.
 */
extern List *cancel_stale_locks(int64 age);

#endif
