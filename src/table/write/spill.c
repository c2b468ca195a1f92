/*
 * spill.c
 *		One temporary file for the whole transaction.
 */
#include "postgres.h"

#include "storage/fd.h"
#include "utils/memutils.h"
#include "utils/wait_event.h"

#include "table/write/spill.h"

#define MAX_TRANSFER ((size_t) 16 * 1024 * 1024)

static File file = -1;
static uint64 file_size = 0;
static MemoryContextCallback closer;

static void
close_spill(void *argument)
{
	File closing = file;

	file = -1;
	file_size = 0;
	FileClose(closing);
}

uint64
spill_append(const void *bytes, size_t size)
{
	uint64 offset = file_size;

	if (file < 0)
	{
		file = OpenTemporaryFile(true);
		closer.func = close_spill;
		MemoryContextRegisterResetCallback(TopTransactionContext, &closer);
	}
	for (size_t done = 0; done < size;)
	{
		int written = (int) FileWrite(file, (char *) unconstify(void *, bytes) + done,
									  (int) Min(size - done, MAX_TRANSFER), (off_t) (offset + done),
									  WAIT_EVENT_BUFFILE_WRITE);

		if (written <= 0)
			ereport(ERROR, (errcode_for_file_access(),
							errmsg("could not write to file \"%s\": %m", FilePathName(file))));
		done += written;
	}
	file_size += size;
	return offset;
}

void
spill_read(uint64 offset, void *bytes, size_t size)
{
	for (size_t done = 0; done < size;)
	{
		int got = (int) FileRead(file, (char *) bytes + done, (int) Min(size - done, MAX_TRANSFER),
								 (off_t) (offset + done), WAIT_EVENT_BUFFILE_READ);

		if (got == 0)
			errno = EIO;
		if (got <= 0)
			ereport(ERROR, (errcode_for_file_access(),
							errmsg("could not read file \"%s\": %m", FilePathName(file))));
		done += got;
	}
}
