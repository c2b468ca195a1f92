/*
 * backend.h
 *		What ties locks to a backend and its PostgreSQL transaction.
 *
 * But for the first two functions, the caller holds the manager's lock.
 */
#ifndef ACID_HIVE_LOCK_BACKEND_H
#define ACID_HIVE_LOCK_BACKEND_H

#include "lock/state.h"

extern Backend *my_backend;

extern void backend_init(void);
extern void backend_attach(void);

/*
 * Makes this backend a caller of a request, which keeps its lease alive and has the backend woken
 * when it changes.  If the call fails, a request that it originated is taken back, unless another
 * call has answered for it or still may.
 */
extern void attend(Request *request, bool originated);
extern void stop_attending(void);
extern void abandon_attended(void);
extern void wake_callers(Request *request);
extern void dismiss_callers(Request *request);

/* Has this backend woken, once, when a Hive transaction's pins or finisher change. */
extern void watch(Owner *txn);
extern void stop_watching(void);
extern void wake_watchers(Owner *txn);

/* Pins a request or a Hive transaction, if this backend has not yet. */
extern void pin(Request *request, Owner *txn);
extern bool is_pinned_by_me(dlist_head *pins);
extern bool is_pinned_by_others(dlist_head *pins);
extern void drop_pins(dlist_head *pins);

/* Pins of "session" locks, which last as long as the session; see session.c. */
extern void pin_share(Request *request);
extern void drop_shares(void);

extern int64 my_commit_id(void);
extern void drop_commit_id(Backend *backend);

#endif
