/*
 * dictionary.h
 *		Builds the sorted dictionary of a string column in one stripe, if one would pay.
 */
#ifndef ACID_HIVE_ORC_DICTIONARY_H
#define ACID_HIVE_ORC_DICTIONARY_H

#include "orc/gather.h"

typedef struct OrcDictionaryEntry
{
	OrcString string; /* in the caller's memory */
	uint64_t head;	  /* with the length, these two hold all of a short string */
	uint64_t tail;
	uint32_t hash;
	uint32_t code;
} OrcDictionaryEntry;

typedef struct OrcDictionary
{
	const OrcEnv *env;
	size_t expected; /* values in all */
	size_t added;
	uint32_t *codes; /* of each value that was added */
	uint32_t size;
	OrcDictionaryEntry *entries;
	uint32_t *slots; /* an entry's number plus one, or 0 */
	size_t slot_count;
	size_t collisions;
} OrcDictionary;

/* These two return false as soon as it is clear that the strings are better left as they are. */
extern bool orc_dictionary_start(OrcDictionary *dictionary, const OrcEnv *env, size_t expected);
extern bool orc_dictionary_add(OrcDictionary *dictionary, const OrcString *strings, size_t count);
/* Puts the entries in byte order and changes the codes to match. */
extern void orc_dictionary_sort(OrcDictionary *dictionary);
extern void orc_dictionary_free(OrcDictionary *dictionary);

#endif
