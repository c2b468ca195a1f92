/*
 * durable.h
 *		Waiting for the ledger's WAL.  The caller holds no LWLock.
 */
#ifndef ACID_HIVE_LOCK_DURABLE_H
#define ACID_HIVE_LOCK_DURABLE_H

#include "access/xlogdefs.h"

/* As far as synchronous_commit asks of this server. */
extern void make_durable_locally(XLogRecPtr lsn);

/* Standbys included.  Returns false if that wait was cancelled. */
extern bool try_make_durable(XLogRecPtr lsn);
extern void make_durable(XLogRecPtr lsn);
extern _Noreturn void raise_not_replicated(void);

#endif
