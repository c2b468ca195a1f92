/*
 * identity.h
 *		A row's identity, Hive's ROW__ID, and the events that carry it.
 */
#ifndef ACID_HIVE_LAYOUT_IDENTITY_H
#define ACID_HIVE_LAYOUT_IDENTITY_H

#include "orc/orc.h"

#define MAX_BUCKETS 4096
#define MAX_STATEMENTS 4096

/* Unique within a partition.  Files are sorted by it, and compaction keeps it. */
typedef struct RowIdentity
{
	int64_t write_id;
	int64_t row_id;
	int32_t bucket_property;
} RowIdentity;

typedef enum EventOperation
{
	EVENT_INSERT = 0,
	EVENT_DELETE = 2
} EventOperation;

/* The columns of every ACID file, in order. */
typedef enum EventField
{
	EVENT_OPERATION,
	EVENT_WRITE_ID,
	EVENT_BUCKET,
	EVENT_ROW_ID,
	EVENT_CURRENT_WRITE_ID,
	EVENT_ROW,
	EVENT_FIELD_COUNT
} EventField;

static inline int32_t
bucket_property(int bucket, int statement)
{
	return 0x20000000 | (bucket << 16) | statement;
}

static inline int
bucket_of_property(int32_t property)
{
	return (property >> 29) == 0 ? property : (property >> 16) & 0xfff;
}

static inline int
identity_compare(const RowIdentity *a, const RowIdentity *b)
{
	if (a->write_id != b->write_id)
		return a->write_id < b->write_id ? -1 : 1;
	if (a->bucket_property != b->bucket_property)
		return a->bucket_property < b->bucket_property ? -1 : 1;
	return (a->row_id > b->row_id) - (a->row_id < b->row_id);
}

/* The numbered type of a file of events.  Takes "row". */
extern OrcType *event_type_create(const OrcEnv *env, OrcType *row);

/* Does the file hold events, and not plain rows? */
extern bool is_event_type(const OrcType *type);

#endif
