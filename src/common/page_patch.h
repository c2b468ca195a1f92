/*
 * page_patch.h
 *		Overwrites parts of a page in place, under a generic WAL record.
 *
 * GenericXLogFinish finds what has changed by comparing two copies of the page, which costs more
 * than all the rest of a lock call.  Callers here say what changes, so the same record is built
 * directly, and any server can still replay it without this library.
 */
#ifndef ACID_HIVE_PAGE_PATCH_H
#define ACID_HIVE_PAGE_PATCH_H

#include "access/xlogdefs.h"
#include "storage/buf.h"

typedef struct PagePatch
{
	Buffer buffer; /* of a permanent relation, locked exclusively */
	int length;
	char fragments[2 * BLCKSZ];
} PagePatch;

extern void page_patch_begin(PagePatch *patch, Buffer buffer);

/* "place" is on the page, which does not change yet.  No byte may be given twice. */
extern void page_patch_add(PagePatch *patch, const void *place, const void *bytes, size_t size);

extern XLogRecPtr page_patch_apply(PagePatch *patch);

#endif
