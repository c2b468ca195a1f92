/*
 * gather.h
 *		Collects the values of a column, without its nulls, from the batches of a stripe.
 */
#ifndef ACID_HIVE_ORC_GATHER_H
#define ACID_HIVE_ORC_GATHER_H

#include <string.h>

#include "orc/alloc.h"

/* Consecutive rows of one vector that belong to one row group. */
typedef struct OrcSlice
{
	const OrcVector *vector;
	const OrcVector *parent; /* a struct or union, or NULL */
	uint32_t variant;		 /* its place in that parent */
	uint32_t first;
	uint32_t count;
	uint32_t group;
} OrcSlice;

typedef struct OrcString
{
	const char *bytes;
	size_t length;
} OrcString;

static inline int
orc_string_compare(OrcString a, OrcString b)
{
	int order = memcmp(a.bytes, b.bytes, ORC_MIN(a.length, b.length));

	return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

/* Copies, which their user may change. */
typedef struct OrcValues
{
	size_t count;
	int64_t *ints; /* for strings, lists and maps, their lengths */
	union
	{
		int64_t *nanos;
		double *doubles;
		OrcInt128 *wide;
		OrcString *strings;
	};
} OrcValues;

typedef struct OrcGatherer
{
	const OrcEnv *env;
	const OrcSlice *next;
	const OrcSlice *end;
	uint32_t taken; /* rows of "next" */
	size_t capacity;
	OrcBuffer memory;
	OrcValues values;
} OrcGatherer;

/* The gatherer is zeroed but for "env", or was in use. */
extern void orc_gather_start(OrcGatherer *gatherer, const OrcSlice *slices, size_t count);
/* The next values of a row group, or NULL after its last.  Groups are taken in order. */
extern OrcValues *orc_gather(OrcGatherer *gatherer, uint32_t group);

#endif
