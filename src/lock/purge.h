/*
 * purge.h
 *		Frees a database's locks when it, or the extension, is dropped.
 */
#ifndef ACID_HIVE_LOCK_PURGE_H
#define ACID_HIVE_LOCK_PURGE_H

extern void purge_init(void);

/* For a ledger that the current transaction created. */
extern void purge_on_rollback(Oid ledger_relid);

#endif
