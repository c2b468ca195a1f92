/*
 * reap.h
 *		The reaper's work.  Expiry itself needs no worker; this clears away what has ended.
 */
#ifndef ACID_HIVE_TXN_REAP_H
#define ACID_HIVE_TXN_REAP_H

/*
 * Removes this database's expired locks, aborted transactions, old request keys and records that
 * nothing needs any more.  Runs inside the caller's transaction, with a snapshot.  Returns whether
 * anything is left that a later call may have to remove.
 */
extern bool reap_locks_and_transactions(void);

#endif
