/*
 * hash.h
 *		An intrusive hash table in the lock manager's memory.
 *
 * Unlike dynahash and dshash, inserting and removing cannot fail, which commit and abort
 * callbacks rely on, and many entries may share a key.
 */
#ifndef ACID_HIVE_LOCK_HASH_H
#define ACID_HIVE_LOCK_HASH_H

#include "lib/ilist.h"

#define SHARED_HASH_MIN_SIZE 64

typedef struct HashNode
{
	dlist_node link;
	uint32 hash;
} HashNode;

typedef struct SharedHash
{
	dlist_head *buckets;
	uint32 size; /* a power of two */
	uint32 count;
	dlist_head initial_buckets[SHARED_HASH_MIN_SIZE];
} SharedHash;

extern void shared_hash_init(SharedHash *table);
extern void shared_hash_destroy(SharedHash *table);
extern void shared_hash_insert(SharedHash *table, HashNode *node, uint32 hash);
extern void shared_hash_remove(SharedHash *table, HashNode *node);

/* The candidates for a hash value, linked through HashNode.link. */
static inline dlist_head *
shared_hash_bucket(SharedHash *table, uint32 hash)
{
	return &table->buckets[hash & (table->size - 1)];
}

#endif
