/*
 * partitions.h
 *		Operations on whole partitions.  Like rows, they are pending until the transaction commits.
 *
 * The caller has checked privileges, holds Hive's lock, and increments the command counter
 * afterwards.  Names are canonical (see keys.h).
 */
#ifndef ACID_HIVE_TABLE_PARTITIONS_H
#define ACID_HIVE_TABLE_PARTITIONS_H

#include "utils/relcache.h"
#include "utils/snapshot.h"

/* Sorted C strings, with this transaction's own changes. */
extern List *partition_names(Relation rel, Snapshot snapshot);

/* "prefix" is a name, its first keys, or empty. */
extern bool partition_has_prefix(const char *partition, const char *prefix);

extern void partition_add(Relation rel, const char *name);
extern void partition_truncate(Relation rel, const char *name);
extern void partition_drop(Relation rel, const char *name);

/* Empties or drops all of them, as of command "cid". */
extern void partitions_erase_all(Relation rel, CommandId cid, bool drop);

/*
 * Between these two calls the first row that reaches a partition replaces what it held, and the
 * inserting command still reads the old rows.  "name", unless NULL, is replaced even if no
 * row has reached it.  A row outside "prefix" is an error.  An abort needs no overwrite_end.
 */
extern void overwrite_begin(Relation rel, const char *prefix);
extern void overwrite_end(Relation rel, const char *name);

#endif
