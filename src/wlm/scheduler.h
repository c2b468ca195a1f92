/*
 * scheduler.h
 *		Divides the cores and the parallel workers among a database's pools.
 */
#ifndef ACID_HIVE_WLM_SCHEDULER_H
#define ACID_HIVE_WLM_SCHEDULER_H

#include "datatype/timestamp.h"

/* For the ticker.  The first process to call it at each tick decides who pauses until the next. */
extern void schedule_cores(TimestampTz now);

/* How many of the parallel workers that it wants this backend's statement may have. */
extern int allot_workers(int wanted);

#endif
