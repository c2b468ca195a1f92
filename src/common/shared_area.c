/*
 * shared_area.c
 *		The fixed areas of shared memory.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"

#include "common/shared_area.h"

#define MAX_AREAS 16

static SharedArea areas[MAX_AREAS];
static int area_count = 0;

static shmem_request_hook_type next_request_hook = NULL;
static shmem_startup_hook_type next_startup_hook = NULL;

static void
request_areas(void)
{
	if (next_request_hook != NULL)
		next_request_hook();
	for (const SharedArea *area = areas; area < areas + area_count; area++)
	{
		RequestAddinShmemSpace(area->size());
		if (area->lock_name != NULL)
			RequestNamedLWLockTranche(area->lock_name, 1);
	}
}

/* Backends inherit the pointers that this sets, and never run it. */
static void
format_areas(void)
{
	if (next_startup_hook != NULL)
		next_startup_hook();
	for (const SharedArea *area = areas; area < areas + area_count; area++)
	{
		bool found;

		area->format(ShmemInitStruct(area->name, area->size(), &found),
					 area->lock_name != NULL ? &GetNamedLWLockTranche(area->lock_name)->lock
											 : NULL);
	}
}

void
declare_shared_area(SharedArea area)
{
	if (area_count == MAX_AREAS)
		elog(ERROR, "too many areas of shared memory");
	if (area_count == 0)
	{
		next_request_hook = shmem_request_hook;
		shmem_request_hook = request_areas;
		next_startup_hook = shmem_startup_hook;
		shmem_startup_hook = format_areas;
	}
	areas[area_count++] = area;
}
