/*
 * pending_deletes.c
 *		The rows of one partition that this transaction has deleted.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"

#include "table/read/event_reader.h"
#include "table/write/pending_deletes.h"

#define WORD_ROWS 64

/* The deletes among WORD_ROWS consecutive row ids. */
typedef struct DeleteWord
{
	RowIdentity first;
	uint64 bits;
	Stamp *stamps; /* one for each row, or NULL if all have "stamp" */
	Stamp stamp;
	char status;
} DeleteWord;

static inline uint32
hash_identity(RowIdentity identity)
{
	uint64 mixed = ((uint64) identity.write_id * UINT64CONST(0x9E3779B97F4A7C15) +
					(uint64) identity.row_id / WORD_ROWS) *
				   UINT64CONST(0xC2B2AE3D27D4EB4F);

	return murmurhash32((uint32) (mixed >> 32) ^ (uint32) identity.bucket_property);
}

#define SH_PREFIX words
#define SH_ELEMENT_TYPE DeleteWord
#define SH_KEY_TYPE RowIdentity
#define SH_KEY first
#define SH_HASH_KEY(table, key) hash_identity(key)
#define SH_EQUAL(table, a, b) (identity_compare(&(a), &(b)) == 0)
#define SH_SCOPE static inline pg_attribute_unused()
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

struct PendingDeletes
{
	words_hash *words;
	int64 max_write_id;
};

PendingDeletes *
pending_deletes_create(MemoryContext memory)
{
	PendingDeletes *deletes = MemoryContextAllocZero(memory, sizeof(PendingDeletes));

	deletes->words = words_create(memory, 4, NULL);
	return deletes;
}

static inline RowIdentity
first_in_word(RowIdentity identity)
{
	identity.row_id -= identity.row_id % WORD_ROWS;
	return identity;
}

static inline Stamp
stamp_in_word(const DeleteWord *word, int bit)
{
	if (word == NULL || !(word->bits & (UINT64CONST(1) << bit)))
		return NO_STAMP;
	return word->stamps ? word->stamps[bit] : word->stamp;
}

void
pending_deletes_add(PendingDeletes *deletes, const RowIdentity *victim, Stamp stamp)
{
	int bit = (int) (victim->row_id % WORD_ROWS);
	bool found;
	DeleteWord *word = words_insert(deletes->words, first_in_word(*victim), &found);

	if (!found)
	{
		word->bits = 0;
		word->stamps = NULL;
		word->stamp = stamp;
	}
	else if (word->stamps == NULL && word->stamp != stamp)
	{
		word->stamps = MemoryContextAlloc(deletes->words->ctx, WORD_ROWS * sizeof(Stamp));
		for (int i = 0; i < WORD_ROWS; i++)
			word->stamps[i] = word->stamp;
	}
	if (word->stamps != NULL)
		word->stamps[bit] = stamp;
	word->bits |= UINT64CONST(1) << bit;
	deletes->max_write_id = Max(deletes->max_write_id, victim->write_id);
}

Stamp
pending_deletes_find(PendingDeletes *deletes, const RowIdentity *identity)
{
	return stamp_in_word(words_lookup(deletes->words, first_in_word(*identity)),
						 (int) (identity->row_id % WORD_ROWS));
}

uint32
pending_deletes_filter(PendingDeletes *deletes, CommandId horizon,
					   const IdentityColumns *identities, uint16 *rows, uint32 count)
{
	RowIdentity word_first = {.row_id = -1};
	const DeleteWord *word = NULL;
	uint32 kept = 0;

	for (uint32 i = 0; i < count; i++)
	{
		RowIdentity identity = identity_at(identities, rows[i]);
		RowIdentity first = first_in_word(identity);

		if (identity_compare(&first, &word_first) != 0)
		{
			word = words_lookup(deletes->words, first);
			word_first = first;
		}
		if (word == NULL ||
			!stamp_is_visible(stamp_in_word(word, (int) (identity.row_id % WORD_ROWS)), horizon))
			rows[kept++] = rows[i];
	}
	return kept;
}

static int
compare_words(const void *left, const void *right, void *argument)
{
	const RowIdentity *a = &(*(const DeleteWord *const *) left)->first;
	const RowIdentity *b = &(*(const DeleteWord *const *) right)->first;
	int order = bucket_of_property(a->bucket_property) - bucket_of_property(b->bucket_property);

	return order != 0 ? order : identity_compare(a, b);
}

void
pending_deletes_visit(PendingDeletes *deletes, Stamp since, VictimCallback callback, void *argument)
{
	uint32 count = deletes->words->members;
	const DeleteWord **sorted =
		palloc_extended(count * sizeof(const DeleteWord *), MCXT_ALLOC_HUGE);
	words_iterator iterator;

	words_start_iterate(deletes->words, &iterator);
	for (uint32 i = 0; i < count; i++)
		sorted[i] = words_iterate(deletes->words, &iterator);
	qsort_interruptible(sorted, count, sizeof(const DeleteWord *), compare_words, NULL);

	for (uint32 i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		for (uint64 bits = sorted[i]->bits; bits != 0; bits &= bits - 1)
		{
			int bit = pg_rightmost_one_pos64(bits);
			Stamp stamp = stamp_in_word(sorted[i], bit);
			RowIdentity victim = sorted[i]->first;

			victim.row_id += bit;
			if (stamp >= since && stamp_is_live(stamp))
				callback(argument, &victim);
		}
	}
	pfree(sorted);
}

int64
pending_deletes_max_write_id(const PendingDeletes *deletes)
{
	return deletes->max_write_id;
}
