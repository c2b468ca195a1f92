/*
 * commit.h
 *		Ends a transaction's pending writes, by placing them or by forgetting them.
 */
#ifndef ACID_HIVE_TABLE_COMMIT_H
#define ACID_HIVE_TABLE_COMMIT_H

extern void commit_init(void);

#endif
