/*
 * summary.h
 *		Statistics as the writer collects them, for a row group, a stripe or the file.
 */
#ifndef ACID_HIVE_ORC_SUMMARY_H
#define ACID_HIVE_ORC_SUMMARY_H

#include "orc/format.h"
#include "orc/gather.h"

/* Which member counts follows from the column's type. */
typedef union OrcExtreme
{
	OrcInt128 number; /* also lengths of lists, and timestamps as nanoseconds */
	double real;
	OrcString string; /* cut to one byte more than is ever stored */
} OrcExtreme;

/* Zeroed, it is that of no rows. */
typedef struct OrcSummary
{
	uint64_t values;
	bool has_nulls;
	bool has_range;
	bool has_nan;
	bool has_overflowed;
	OrcExtreme minimum;
	OrcExtreme maximum;
	OrcInt128 sum; /* for strings, of their lengths */
	double real_sum;
} OrcSummary;

/* These two leave "values" and "has_nulls" alone.  Strings stay in the caller's memory. */
extern void orc_summary_add(OrcSummary *summary, const OrcType *type, const OrcValues *values);
extern void orc_summary_add_strings(OrcSummary *summary, OrcString least, OrcString greatest,
									uint64_t total_length);

extern void orc_summary_merge(OrcSummary *summary, const OrcType *type, const OrcSummary *more);
/* Copies the strings that a summary points to into the buffer, where they may already be. */
extern void orc_summary_keep_strings(const OrcEnv *env, OrcSummary *summary, const OrcType *type,
									 OrcBuffer *buffer);
/* A Statistics message. */
extern ProtobufCBinaryData orc_summary_pack(OrcArena *arena, const OrcSummary *summary,
											const OrcType *type);

#endif
