/*
 * erasure.h
 *		The parts of partitions.c that only the access method and rewrites call.
 */
#ifndef ACID_HIVE_TABLE_ERASURE_H
#define ACID_HIVE_TABLE_ERASURE_H

#include "table/write/pending.h"

/* Comes before a row is added to the partition. */
extern void erase_if_overwriting(Relation rel, PendingPartition *partition, CommandId cid);

/*
 * Makes what is written to a rewrite's transient relation replace its table's rows.  The command
 * goes on reading the old ones.  Only the first call counts.
 */
extern void begin_rewrite(Relation transient, CommandId cid);

/* Comes before that if the rows are only copied, so that partitions and old snapshots stay good. */
extern void begin_copy(Relation transient, CommandId cid);

/* The files from before this command no longer fit the table's columns or its key. */
extern void outdate_old_files(Relation rel, CommandId cid);

#endif
