/*
 * shared_area.h
 *		The fixed areas of shared memory, each of which may have one LWLock.
 */
#ifndef ACID_HIVE_SHARED_AREA_H
#define ACID_HIVE_SHARED_AREA_H

#include "storage/lwlock.h"

typedef struct SharedArea
{
	const char *name;
	const char *lock_name; /* or NULL */
	Size (*size)(void);	   /* may use MaxBackends */

	/* Runs in the postmaster, at its start and after each crash.  The memory is not zeroed. */
	void (*format)(void *memory, LWLock *lock);
} SharedArea;

/* For _PG_init.  Areas are formatted in the order in which they are declared. */
extern void declare_shared_area(SharedArea area);

#endif
