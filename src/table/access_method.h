/*
 * access_method.h
 *		The table access method "acid_hive".
 */
#ifndef ACID_HIVE_TABLE_ACCESS_METHOD_H
#define ACID_HIVE_TABLE_ACCESS_METHOD_H

#include "storage/lockdefs.h"
#include "utils/relcache.h"

#define ACCESS_METHOD_NAME "acid_hive"

extern bool is_acid_hive_table(Relation rel);

/* The same from the catalog caches, with no lock.  False if there is no such relation. */
extern bool is_acid_hive_relid(Oid relid);

/* For a table that a user names.  Check first, then the user's privileges, and only then open. */
extern void check_is_acid_hive_relid(Oid relid);
extern Relation open_acid_hive_table(Oid relid, LOCKMODE mode);

extern void table_init(void);

#endif
