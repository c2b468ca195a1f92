/*
 * lock_arguments.h
 *		Reading the arguments of the lock and transaction functions.  Bad ones raise 22023.
 */
#ifndef ACID_HIVE_API_LOCK_ARGUMENTS_H
#define ACID_HIVE_API_LOCK_ARGUMENTS_H

#include "utils/jsonb.h"

#include "api/arguments.h"
#include "lock/request.h"

/* Free text of limited length; NULL for NULL or empty. */
extern const char *label_argument(FunctionCallInfo fcinfo, int number, const char *name);

/* These return microseconds.  The last two apply the settings' defaults and caps. */
extern int64 interval_argument(FunctionCallInfo fcinfo, int number, const char *name);
extern int64 ttl_argument(FunctionCallInfo fcinfo, int number);
extern int64 max_hold_argument(FunctionCallInfo fcinfo, int number);

/* Fills in the claims of lock_all, folded and not yet vetted. */
extern void parse_components(Jsonb *components, RequestSpec *spec);

/* Raises 53400 past MAX_REQUEST_COMPONENTS. */
extern void check_component_count(int64 count);

#endif
