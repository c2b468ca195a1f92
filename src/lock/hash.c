/*
 * hash.c
 *		An intrusive hash table in the lock manager's memory.
 */
#include "postgres.h"

#include "lock/hash.h"
#include "lock/memory.h"

static void
use_buckets(SharedHash *table, dlist_head *buckets, uint32 size)
{
	table->buckets = buckets;
	table->size = size;
	for (uint32 i = 0; i < size; i++)
		dlist_init(&buckets[i]);
}

void
shared_hash_init(SharedHash *table)
{
	table->count = 0;
	use_buckets(table, table->initial_buckets, SHARED_HASH_MIN_SIZE);
}

void
shared_hash_destroy(SharedHash *table)
{
	if (table->buckets != table->initial_buckets)
		lock_memory_free(table->buckets);
}

/* Without the memory for it, the table keeps its size and stays correct. */
static void
resize(SharedHash *table, uint32 size)
{
	dlist_head *old_buckets = table->buckets;
	uint32 old_size = table->size;
	dlist_head *buckets = size == SHARED_HASH_MIN_SIZE
							  ? table->initial_buckets
							  : lock_memory_try_alloc(size * sizeof(dlist_head));

	if (buckets == NULL)
		return;
	use_buckets(table, buckets, size);
	for (uint32 i = 0; i < old_size; i++)
	{
		while (!dlist_is_empty(&old_buckets[i]))
		{
			HashNode *node = dlist_container(HashNode, link, dlist_pop_head_node(&old_buckets[i]));

			dlist_push_tail(shared_hash_bucket(table, node->hash), &node->link);
		}
	}
	if (old_buckets != table->initial_buckets)
		lock_memory_free(old_buckets);
}

void
shared_hash_insert(SharedHash *table, HashNode *node, uint32 hash)
{
	node->hash = hash;
	dlist_push_tail(shared_hash_bucket(table, hash), &node->link);
	if (++table->count > table->size)
		resize(table, table->size * 2);
}

void
shared_hash_remove(SharedHash *table, HashNode *node)
{
	dlist_delete(&node->link);
	if (--table->count < table->size / 16 && table->size > SHARED_HASH_MIN_SIZE)
		resize(table, Max(table->size / 8, SHARED_HASH_MIN_SIZE));
}
