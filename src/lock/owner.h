/*
 * owner.h
 *		Hive transactions as owners of locks.  The caller holds the manager's lock.
 */
#ifndef ACID_HIVE_LOCK_OWNER_H
#define ACID_HIVE_LOCK_OWNER_H

#include "lock/state.h"

typedef struct TxnSpec
{
	int64 ttl;
	TimestampTz started_at;
	TimestampTz hard_deadline;
	int64 *unseen_commits;
	int unseen_count;
	Client client;
} TxnSpec;

/* An open one, or an aborted one that the reaper has not yet retired. */
extern Owner *txn_find(int64 id);

/* Is a call waiting for one of its requests? */
extern bool txn_has_caller(Owner *txn);

/* Must this backend wait for its commit?  Not if that commit is waiting for our pin. */
extern bool txn_is_committing_elsewhere(Owner *txn);

extern Size txn_size(const TxnSpec *spec);
extern Owner *txn_create(const TxnSpec *spec, int64 id);

/* Ends it and its requests; a committed one is freed.  The caller follows with queue_advance. */
extern void txn_end(Owner *txn, EndReason reason);

/* Catches up on what pins or a finisher have held back. */
extern void txn_let_go(Owner *txn);
extern void txn_destroy(Owner *txn);

/* Makes this backend's PostgreSQL transaction the one that records its outcome, or undoes that. */
extern void txn_begin_finishing(Owner *txn);
extern void txn_stop_finishing(Owner *txn);

#endif
