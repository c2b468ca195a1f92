/*
 * txn.h
 *		Opening and ending Hive transactions.
 */
#ifndef ACID_HIVE_TXN_TXN_H
#define ACID_HIVE_TXN_TXN_H

/* Times are in microseconds; max_hold may be 0. */
extern int64 txn_open(int64 ttl, int64 max_hold, const char *agent_info);

/* Takes effect when the calling PostgreSQL transaction commits. */
extern void txn_commit(int64 txn_id);
extern void txn_abort(int64 txn_id);

/* OPEN, COMMITTED or ABORTED; NULL if it is unknown. */
extern const char *txn_status(int64 txn_id);

#endif
