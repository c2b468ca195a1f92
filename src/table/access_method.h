/*
 * access_method.h
 *		The table access method "acid_hive".
 */
#ifndef ACID_HIVE_TABLE_ACCESS_METHOD_H
#define ACID_HIVE_TABLE_ACCESS_METHOD_H

#include "utils/relcache.h"

#define ACCESS_METHOD_NAME "acid_hive"

extern bool is_acid_hive_table(Relation rel);

/* The same from the catalog caches, with no lock.  False if there is no such relation. */
extern bool is_acid_hive_relid(Oid relid);

extern void table_init(void);

#endif
