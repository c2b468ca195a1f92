/*
 * erasure.h
 *		The parts of partitions.c that only the access method calls.
 */
#ifndef ACID_HIVE_TABLE_ERASURE_H
#define ACID_HIVE_TABLE_ERASURE_H

#include "table/pending.h"

/* Comes before a row is added to the partition. */
extern void erase_if_overwriting(Relation rel, PendingPartition *partition, CommandId cid);

/*
 * Makes what is written to a rewrite's transient relation replace its table's rows.  The command
 * goes on reading the old ones.  Only the first call counts.  With "keeps_columns", older
 * snapshots can still read the old files.
 */
extern void begin_rewrite(Relation transient, CommandId cid, bool keeps_columns);

#endif
