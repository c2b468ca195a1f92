/*
 * events.h
 *		The latest expiries, cancels, deadlocks and conflicts.
 */
#ifndef ACID_HIVE_LOCK_EVENTS_H
#define ACID_HIVE_LOCK_EVENTS_H

#include "lock/state.h"

/* Longer strings are cut; missing ones are empty. */
typedef struct LockEvent
{
	Oid database;
	Oid role;
	EndReason kind;
	int pid;
	TimestampTz at;
	int64 lock_id;
	int64 txn_id;
	char username[NAMEDATALEN];
	char actor[NAMEDATALEN];
	char hostname[NAMEDATALEN];
	char agent_info[256];
	char object[256];
	char reason[512];

	/* If "object" names a partition: where that begins, and what decides who may see it. */
	int partition_offset;
	bool for_statement;
	char db[2 * NAMEDATALEN];
	char table[2 * NAMEDATALEN];
} LockEvent;

extern void events_init(void);

/* Writes to the server's log what has been reported.  The manager's lock is not held. */
extern void log_reported_events(void);

/* The rest need the manager's lock.  Reporting cannot fail; actor and reason may be NULL. */
extern void report_lock_event(Request *request, EndReason kind, const char *actor,
							  const char *reason);
extern void report_txn_event(Owner *txn, EndReason kind, const char *actor, const char *reason);
extern void forget_events(Oid database);

/* Copies of this database's events, oldest first. */
extern List *list_events(void);

/* Why a lock or transaction ended, as a sentence; NULL if it is not known.  Ids may be 0. */
extern char *explain_end(int64 lock_id, int64 txn_id, EndReason reason);

#endif
