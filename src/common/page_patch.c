/*
 * page_patch.c
 *		Overwrites parts of a page in place, under a generic WAL record.
 */
#include "postgres.h"

#include "access/rmgr.h"
#include "access/xloginsert.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"

#include "common/page_patch.h"

/* What generic_redo expects before each run of bytes; the same in 15 to 18. */
typedef struct Fragment
{
	OffsetNumber offset;
	OffsetNumber length;
} Fragment;

void
page_patch_begin(PagePatch *patch, Buffer buffer)
{
	patch->buffer = buffer;
	patch->length = 0;
}

void
page_patch_add(PagePatch *patch, const void *place, const void *bytes, size_t size)
{
	Fragment fragment = {(const char *) place - (char *) BufferGetPage(patch->buffer), size};

	if (patch->length + sizeof(fragment) + size > sizeof(patch->fragments))
		elog(ERROR, "too many changes to one page");
	memcpy(patch->fragments + patch->length, &fragment, sizeof(fragment));
	memcpy(patch->fragments + patch->length + sizeof(fragment), bytes, size);
	patch->length += (int) (sizeof(fragment) + size);
}

XLogRecPtr
page_patch_apply(PagePatch *patch)
{
	Page page = BufferGetPage(patch->buffer);
	Fragment fragment;
	XLogRecPtr lsn;

	START_CRIT_SECTION();
	for (int at = 0; at < patch->length; at += (int) sizeof(fragment) + fragment.length)
	{
		memcpy(&fragment, patch->fragments + at, sizeof(fragment));
		memcpy((char *) page + fragment.offset, patch->fragments + at + sizeof(fragment),
			   fragment.length);
	}
	MarkBufferDirty(patch->buffer);

	XLogBeginInsert();
	XLogRegisterBuffer(0, patch->buffer, REGBUF_STANDARD);
	XLogRegisterBufData(0, patch->fragments, patch->length);
	lsn = XLogInsert(RM_GENERIC_ID, 0);
	PageSetLSN(page, lsn);
	END_CRIT_SECTION();
	return lsn;
}
