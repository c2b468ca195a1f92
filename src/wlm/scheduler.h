/*
 * scheduler.h
 *		Divides the cores and the parallel workers among a database's pools.
 */
#ifndef ACID_HIVE_WLM_SCHEDULER_H
#define ACID_HIVE_WLM_SCHEDULER_H

#include "datatype/timestamp.h"

#include "wlm/ticker.h"

/* A pause that is not renewed ends by itself. */
#define PAUSE_MS (3 * TICK_MS)

/* For a statement that begins.  Takes no lock. */
extern void schedule_arrival(TimestampTz now);

/* For the ticker.  The first process to call it at each tick decides who pauses until the next. */
extern void schedule_cores(TimestampTz now);

/* How many of the parallel workers that it wants this backend's statement may have. */
extern int allot_workers(int wanted);

#endif
