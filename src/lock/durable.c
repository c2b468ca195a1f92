/*
 * durable.c
 *		Waiting for the ledger's WAL, which COMMIT does not do for a transaction without an id.
 */
#include "postgres.h"

#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "replication/syncrep.h"
#include "replication/walsender.h"
#include "replication/walsender_private.h"

#include "common/compat.h"
#include "lock/durable.h"

void
make_durable_locally(XLogRecPtr lsn)
{
	if (XLogRecPtrIsInvalid(lsn))
		return;
	if (synchronous_commit == SYNCHRONOUS_COMMIT_OFF)
		XLogSetAsyncXactLSN(lsn);
	else
		XLogFlush(lsn);
}

static bool
is_replicated(XLogRecPtr lsn)
{
	int mode = synchronous_commit == SYNCHRONOUS_COMMIT_REMOTE_WRITE ? SYNC_REP_WAIT_WRITE
																	 : SYNC_REP_WAIT_FLUSH;
	bool replicated;

	if (!SyncRepRequested() || SyncRepStandbyNames[0] == '\0')
		return true;
	LWLockAcquire(SyncRepLock, LW_SHARED);
	replicated = SyncStandbysAreUndefined() || WalSndCtl->lsn[mode] >= lsn;
	LWLockRelease(SyncRepLock);
	return replicated;
}

bool
try_make_durable(XLogRecPtr lsn)
{
	if (XLogRecPtrIsInvalid(lsn))
		return true;
	make_durable_locally(lsn);

	/* A standby shows no locks, so remote_apply need not wait for more than its flush. */
	HOLD_INTERRUPTS();
	SyncRepWaitForLSN(lsn, false);
	RESUME_INTERRUPTS();

	/* When it is cancelled, that wait only warns. */
	return is_replicated(lsn);
}

void
make_durable(XLogRecPtr lsn)
{
	if (!try_make_durable(lsn))
		raise_not_replicated();
}

void
raise_not_replicated(void)
{
	CHECK_FOR_INTERRUPTS();
	ereport(ERROR, (errcode(ERRCODE_QUERY_CANCELED),
					errmsg("canceling statement while it waited for a synchronous standby"),
					errdetail("The answer might not survive a failover, so it is not given.")));
}
