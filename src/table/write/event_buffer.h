/*
 * event_buffer.h
 *		The events that will make up a file's next stripe, as batches of column vectors in memory
 *		or in the spill file.  Positions count from the buffer's first row.
 */
#ifndef ACID_HIVE_TABLE_EVENT_BUFFER_H
#define ACID_HIVE_TABLE_EVENT_BUFFER_H

#include "nodes/pg_list.h"

#include "orc/orc.h"

/* Rows are buffered, and decoded, in batches of at most this many. */
#define BATCH_ROWS 1000

typedef struct BufferedBatch
{
	uint32 first;
	uint32 rows;
	OrcVector *events; /* NULL if spilled */
	uint64 spill_offset;
	size_t spill_size;
} BufferedBatch;

typedef struct EventBuffer
{
	const OrcType *type;
	MemoryContext memory; /* of the vectors alone */
	const OrcEnv *env;
	BufferedBatch *batches;
	int batch_count;
	int batch_capacity;
	List *spare_vectors;
	uint32 rows;
	size_t spilled_size;
	bool row_is_open;
} EventBuffer;

extern void event_buffer_init(EventBuffer *buffer, const OrcType *type);

/* The vectors to which one row is to be appended.  It counts after event_buffer_end_row. */
extern OrcVector *event_buffer_begin_row(EventBuffer *buffer);

static inline void
event_buffer_end_row(EventBuffer *buffer)
{
	buffer->batches[buffer->batch_count - 1].rows++;
	buffer->rows++;
	buffer->row_is_open = false;
}

/* Cannot fail. */
extern void event_buffer_truncate(EventBuffer *buffer, uint32 rows);
extern void event_buffer_clear(EventBuffer *buffer, bool keep_memory);
extern void event_buffer_spill(EventBuffer *buffer);

extern const BufferedBatch *event_buffer_find(const EventBuffer *buffer, uint32 position);

/* A spilled batch is loaded into env's memory. */
extern const OrcVector *event_buffer_load(EventBuffer *buffer, const BufferedBatch *batch,
										  const OrcEnv *env);

#endif
