/*
 * triggers.h
 *		Fires the triggers of the running statement's pool.
 */
#ifndef ACID_HIVE_WLM_TRIGGERS_H
#define ACID_HIVE_WLM_TRIGGERS_H

#include "datatype/timestamp.h"

/* Forgets which have fired, for a new statement. */
extern void triggers_reset(void);

/* For the ticker. */
extern void triggers_check(TimestampTz now);

/* Has a trigger killed the statement?  It may not have noticed yet. */
extern bool statement_is_killed(void);

/* An error context callback, which puts the trigger's name into the cancellation. */
extern void explain_kill(void *unused);

/* Writes what has fired to the server log.  Call it with the ticker stopped. */
extern void triggers_report(void);

#endif
