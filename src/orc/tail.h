/*
 * tail.h
 *		An open file: its checked tail, and the metadata of stripes as it is asked for.
 */
#ifndef ACID_HIVE_ORC_TAIL_H
#define ACID_HIVE_ORC_TAIL_H

#include "orc/input.h"

#define ORC_NO_STRIPE UINT32_MAX

/* One column's part of a stripe's footer. */
typedef struct OrcColumnStreams
{
	OrcRange ranges[ORC_STREAM_KINDS]; /* empty where there is no such stream */
	uint32_t encoding;
	uint32_t dictionary_size;
} OrcColumnStreams;

/* The last message of some kind that was parsed, and the stripe that it is about. */
typedef struct OrcCachedMessage
{
	OrcArena arena;
	void *message;
	uint32_t stripe;
} OrcCachedMessage;

typedef struct OrcColumnInfo
{
	OrcType type;
	const struct OrcColumnInfo *parent;
	bool has_file_rows; /* it is reached through structs alone */
	OrcCachedMessage row_index;
	struct OrcStripePositions **positions; /* NULL, or by stripe; see positions.c */
} OrcColumnInfo;

struct OrcReader
{
	OrcPool pool;	/* everything but this struct */
	OrcArena arena; /* what lasts until the reader is closed */
	OrcFile file;
	OrcFileInfo info;
	const Orc__Pb__Footer *footer;
	uint32_t writer_version;
	OrcColumnInfo *columns;

	OrcRange metadata_range;
	const Orc__Pb__Metadata *metadata; /* NULL until it is needed */
	OrcCachedMessage stripe_statistics;
	OrcArena statistics_arena; /* the answer to the last call */
	OrcArena positions_arena;
	size_t positions_bytes;

	uint32_t stripe; /* that the next two are about */
	OrcColumnStreams *streams;
	const char *time_zone;
};

extern OrcColumnInfo *orc_column_info(OrcReader *reader, const OrcType *column);
extern uint64_t orc_stripe_rows(OrcReader *reader, uint32_t stripe);

/* An array with an entry for each column, valid until another stripe is asked for. */
extern const OrcColumnStreams *orc_stripe_streams(OrcReader *reader, uint32_t stripe);
/* Valid until this column's next stripe is asked for. */
extern const Orc__Pb__RowIndex *orc_row_index(OrcReader *reader, const OrcType *column,
											  uint32_t stripe);
/* Empty if the index does not say where the group starts.  Valid until the next call. */
extern OrcPositions orc_group_positions(OrcReader *reader, const OrcType *column, uint32_t stripe,
										uint64_t row_group);

#endif
