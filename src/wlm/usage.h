/*
 * usage.h
 *		What the running statement has used, with its parallel workers.
 */
#ifndef ACID_HIVE_WLM_USAGE_H
#define ACID_HIVE_WLM_USAGE_H

#include "datatype/timestamp.h"

/* Makes no system call. */
extern void usage_reset(void);

/* Brings the query's counters and its pool's CPU time up to date.  For the ticker. */
extern void usage_measure(TimestampTz now);

/* A parallel worker's last word. */
extern void usage_hand_over(void);

#endif
