/*
 * names.h
 *		How names are checked and folded, and how keywords are spelled.
 */
#ifndef ACID_HIVE_LOCK_NAMES_H
#define ACID_HIVE_LOCK_NAMES_H

#include "lock/state.h"

/* A mutex is a table, whose name is not folded, of a database that no user can name. */
#define MUTEX_DATABASE ""

/* Each raises 22023 for a name that is missing, empty or too long.  "what" is for the message. */
extern const char *checked_name(const char *name, const char *what);
extern const char *folded_name(const char *name, const char *what);
extern const char *folded_partition(const char *partition);
extern LockTarget folded_target(const LockTarget *target);

/* A lower-case copy, unchecked. */
extern char *fold_case(const char *name);

/* Each raises 22023 for an unknown keyword. */
extern HiveLockType parse_lock_type(const char *keyword);
extern HiveOperation parse_operation(const char *keyword);
extern LockScope parse_scope(const char *keyword);

extern const char *operation_name(HiveOperation operation);
extern const char *scope_name(LockScope scope);
extern const char *end_reason_name(EndReason reason);

#endif
