/*
 * fault.c
 *		Fault points.  Files arm them, so they need no connection and outlive a crash.
 */
#include "postgres.h"

#include "common/fault.h"

#ifdef ACID_HIVE_FAULTS

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "miscadmin.h"
#include "storage/fd.h"
#include "utils/wait_event.h"

#define FAULT_DIRECTORY "acid_hive_faults"
#define PAUSE_POLL_US 5000

static void
pause_while_exists(const char *path)
{
	/* The latch is left alone: the caller may be between setting and testing it. */
	while (access(path, F_OK) == 0)
	{
		CHECK_FOR_INTERRUPTS();
		pgstat_report_wait_start(PG_WAIT_EXTENSION);
		pg_usleep(PAUSE_POLL_US);
		pgstat_report_wait_end();
	}
}

void
fault_point_reached(const char *name)
{
	char armed[MAXPGPATH];
	char taken[MAXPGPATH];
	char action[16] = {0};
	int saved_errno = errno;
	int fd;

	snprintf(armed, sizeof(armed), FAULT_DIRECTORY "/%s", name);
	snprintf(taken, sizeof(taken), FAULT_DIRECTORY "/%s.%d", name, MyProcPid);
	fd = BasicOpenFile(armed, O_RDONLY);
	if (fd >= 0)
	{
		bool fires = read(fd, action, sizeof(action) - 1) > 0 && rename(armed, taken) == 0;

		close(fd);
		if (fires && strcmp(action, "pause") == 0)
			pause_while_exists(taken);
		else if (fires && strcmp(action, "kill") == 0)
			kill(MyProcPid, SIGKILL);
		else if (fires)
			ereport(ERROR, (errcode(ERRCODE_IO_ERROR), errmsg("fault injected at \"%s\"", name)));
	}
	errno = saved_errno;
}

#endif
