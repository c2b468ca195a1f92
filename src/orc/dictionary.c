/*
 * dictionary.c
 *		A hash table of strings that knows when to give up.
 */
#include "orc/dictionary.h"

#include <stdlib.h>

#include "orc/bits.h"

#define FEWEST_VALUES 16
#define FIRST_SLOTS 256
#define SLOTS_PER_ENTRY 4
#define SHORT_STRING 16
#define SAMPLE 8192
/* Bounds the sort, which cannot be cancelled. */
#define MOST_ENTRIES (1 << 20)
/* Strings that were made to collide cost the column its dictionary, and no more time than this. */
#define COLLISIONS_PER_VALUE 4

static inline uint64_t
mix(uint64_t a, uint64_t b)
{
	unsigned __int128 product =
		(unsigned __int128) (a ^ UINT64_C(0x9e3779b97f4a7c15)) * (b ^ UINT64_C(0xc2b2ae3d27d4eb4f));

	return (uint64_t) product ^ (uint64_t) (product >> 64);
}

static inline uint64_t
load_half(const uint8_t *bytes)
{
	uint32_t half;

	memcpy(&half, bytes, sizeof(half));
	return half;
}

static inline OrcDictionaryEntry
describe(OrcString string)
{
	const uint8_t *bytes = (const uint8_t *) string.bytes;
	size_t length = string.length;
	OrcDictionaryEntry entry = {.string = string};
	uint64_t middle = length;

	if (length >= 8)
	{
		entry.head = orc_load_little(bytes);
		entry.tail = orc_load_little(bytes + length - 8);
		for (size_t i = 8; i + 8 < length; i += 8)
			middle = mix(middle, orc_load_little(bytes + i));
	}
	else if (length >= 4)
		entry.head = load_half(bytes) | load_half(bytes + length - 4) << 32;
	else if (length > 0)
		entry.head = (uint64_t) (bytes[0] | bytes[length / 2] << 8 | bytes[length - 1] << 16);
	entry.hash =
		(uint32_t) (mix(entry.head, entry.tail + middle) * UINT64_C(0x9e3779b97f4a7c15) >> 32);
	return entry;
}

static inline bool
is_same(const OrcDictionaryEntry *a, const OrcDictionaryEntry *b)
{
	return ((a->head ^ b->head) | (a->tail ^ b->tail) | (a->string.length ^ b->string.length)) ==
			   0 &&
		   (a->string.length <= SHORT_STRING ||
			(a->hash == b->hash &&
			 memcmp(a->string.bytes, b->string.bytes, a->string.length) == 0));
}

static void
resize(OrcDictionary *dictionary, size_t slot_count)
{
	dictionary->entries = orc_reallocate(dictionary->env, dictionary->entries,
										 dictionary->size * sizeof(OrcDictionaryEntry),
										 slot_count / SLOTS_PER_ENTRY * sizeof(OrcDictionaryEntry));
	orc_release(dictionary->env, dictionary->slots);
	dictionary->slots = orc_allocate_zero(dictionary->env, slot_count * sizeof(uint32_t));
	dictionary->slot_count = slot_count;
	for (uint32_t i = 0; i < dictionary->size; i++)
	{
		size_t slot = dictionary->entries[i].hash & (slot_count - 1);

		while (dictionary->slots[slot] != 0)
			slot = (slot + 1) & (slot_count - 1);
		dictionary->slots[slot] = i + 1;
	}
}

bool
orc_dictionary_start(OrcDictionary *dictionary, const OrcEnv *env, size_t expected)
{
	*dictionary = (OrcDictionary){.env = env, .expected = expected};
	if (expected < FEWEST_VALUES)
		return false;
	dictionary->codes = orc_allocate(env, expected * sizeof(uint32_t));
	resize(dictionary, FIRST_SLOTS);
	return true;
}

/*
 * A dictionary pays if each string comes twice on average.  Among n values drawn from d strings
 * about n * n / 2d are repeats, so a sample with few repeats tells early that d is too large.
 */
static bool
is_promising(const OrcDictionary *dictionary)
{
	uint64_t added = dictionary->added;
	uint64_t repeats = added - dictionary->size;

	return added < SAMPLE || repeats * 2 >= added ||
		   repeats * dictionary->expected >= added * added / 2;
}

bool
orc_dictionary_add(OrcDictionary *dictionary, const OrcString *strings, size_t count)
{
	uint32_t *codes = dictionary->codes + dictionary->added;

	dictionary->added += count;
	for (size_t i = 0; i < count; i++)
	{
		OrcDictionaryEntry entry = describe(strings[i]);
		size_t mask = dictionary->slot_count - 1;
		size_t slot = entry.hash & mask;
		uint32_t found;

		while ((found = dictionary->slots[slot]) != 0 &&
			   !is_same(&entry, &dictionary->entries[found - 1]))
		{
			if (++dictionary->collisions > dictionary->added * COLLISIONS_PER_VALUE)
				return false;
			slot = (slot + 1) & mask;
		}
		if (found == 0)
		{
			if (dictionary->size >= ORC_MIN(dictionary->expected / 2, MOST_ENTRIES))
				return false;
			entry.code = dictionary->size;
			dictionary->entries[dictionary->size++] = entry;
			found = dictionary->slots[slot] = dictionary->size;
			if (dictionary->size == dictionary->slot_count / SLOTS_PER_ENTRY)
				resize(dictionary, dictionary->slot_count * 2);
		}
		codes[i] = found - 1;
	}
	return is_promising(dictionary);
}

static int
compare_entries(const void *left, const void *right)
{
	const OrcDictionaryEntry *a = left;
	const OrcDictionaryEntry *b = right;

	return orc_string_compare(a->string, b->string);
}

void
orc_dictionary_sort(OrcDictionary *dictionary)
{
	uint32_t *ranks = dictionary->slots; /* which have done their work */

	qsort(dictionary->entries, dictionary->size, sizeof(OrcDictionaryEntry), compare_entries);
	for (uint32_t i = 0; i < dictionary->size; i++)
		ranks[dictionary->entries[i].code] = i;
	for (size_t i = 0; i < dictionary->added; i++)
		dictionary->codes[i] = ranks[dictionary->codes[i]];
}

void
orc_dictionary_free(OrcDictionary *dictionary)
{
	orc_release(dictionary->env, dictionary->codes);
	orc_release(dictionary->env, dictionary->entries);
	orc_release(dictionary->env, dictionary->slots);
}
