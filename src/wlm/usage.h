/*
 * usage.h
 *		What the running statement has used, with its parallel workers.
 */
#ifndef ACID_HIVE_WLM_USAGE_H
#define ACID_HIVE_WLM_USAGE_H

#include "datatype/timestamp.h"

/* Makes no system call. */
extern void usage_reset(void);

/*
 * Brings the query's counters and its pool's CPU time up to date.  For the ticker.  Returns the
 * microseconds of CPU that this process has used since the statement's last tick.
 */
extern int64 usage_measure(TimestampTz now);

/* Pays for the statements that ended between ticks.  Call it with the ticker stopped. */
extern void usage_settle(void);

/* A parallel worker's last word. */
extern void usage_hand_over(void);

#endif
