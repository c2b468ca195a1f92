/*
 * base_backup.c
 *		Finds out whether a base backup is running.
 */
#include "postgres.h"

#include "replication/walsender.h"
#include "replication/walsender_private.h"

#include "table/store/base_backup.h"

/* One that starts just after this has a checkpoint to wait for before it lists anything. */
int
base_backup_copying(const char *path)
{
	int pid = 0;

	if (is_absolute_path(path))
		return 0;
	for (int i = 0; i < max_wal_senders && pid == 0; i++)
	{
		WalSnd *sender = &WalSndCtl->walsnds[i];

		SpinLockAcquire(&sender->mutex);
		if (sender->state == WALSNDSTATE_BACKUP)
			pid = sender->pid;
		SpinLockRelease(&sender->mutex);
	}
	return pid;
}
