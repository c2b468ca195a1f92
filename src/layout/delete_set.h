/*
 * delete_set.h
 *		The identities that delete events name, as sorted runs of bits.
 */
#ifndef ACID_HIVE_LAYOUT_DELETE_SET_H
#define ACID_HIVE_LAYOUT_DELETE_SET_H

#include "layout/identity.h"

/* The identities of a batch of rows, in ascending order. */
typedef struct IdentityColumns
{
	const int64_t *write_ids;
	const int64_t *bucket_properties;
	const int64_t *row_ids;
} IdentityColumns;

typedef struct DeleteSet DeleteSet;

/* Copies *env.  The set goes when the host frees its memory. */
extern DeleteSet *delete_set_create(const OrcEnv *env);

/* Batches may come in any order and may repeat identities. */
extern void delete_set_add(DeleteSet *set, const IdentityColumns *identities, uint32_t count);

/* Comes between the last addition and the first question. */
extern void delete_set_seal(DeleteSet *set);

/* Does it name any row of these write ids, inclusive? */
extern bool delete_set_touches(const DeleteSet *set, int64_t min_write_id, int64_t max_write_id);
extern bool delete_set_contains(const DeleteSet *set, const RowIdentity *identity);

/* Drops the deleted from "rows", ascending indexes into the batch; returns how many are left. */
extern uint32_t delete_set_filter(const DeleteSet *set, const IdentityColumns *identities,
								  uint16_t *rows, uint32_t count);

#endif
