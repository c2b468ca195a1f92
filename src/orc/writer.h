/*
 * writer.h
 *		Writes an ORC file front to back: UTC, the proleptic calendar, a row index, statistics.
 *
 * The caller gathers a stripe's rows and hands them over together.  Between stripes a writer
 * keeps only what the footer needs, so thousands can be open at once.
 */
#ifndef ACID_HIVE_ORC_WRITER_H
#define ACID_HIVE_ORC_WRITER_H

#include "orc/orc.h"

#define ORC_ROW_GROUP_ROWS 10000

/* Small enough to stay in the cache; deflate sees only half as far. */
#define ORC_CHUNK_SIZE 65536

/* With these, fetching a single row takes a quarter of the time, and a scan about a third more. */
#define ORC_SMALL_ROW_GROUP_ROWS 2000
#define ORC_SMALL_CHUNK_SIZE 4096

/* How a file is cut up: its streams into chunks, and its stripes into row groups */
typedef struct OrcChunking
{
	OrcCompression compression;
	uint32_t size; /* of a chunk, before compression */
	uint32_t row_group_rows;
} OrcChunking;

typedef struct OrcSink
{
	void *file;
	void (*append)(void *file, const void *bytes, size_t size); /* all, or jumps out */
} OrcSink;

typedef struct OrcWriter OrcWriter;

/* Copies *env and *sink.  The type is numbered and outlives the writer. */
extern OrcWriter *orc_writer_open(const OrcEnv *env, const OrcSink *sink, const OrcType *type,
								  OrcChunking chunking);

/* Writes the rows of these batches, which are of any sizes and stay unchanged, as one stripe. */
extern void orc_writer_add_stripe(OrcWriter *writer, const OrcVector *const *batches,
								  size_t batch_count);

/* Copies the key and the value. */
extern void orc_writer_add_metadata(OrcWriter *writer, const char *key, const void *value,
									size_t length);

/* Writes the tail and frees the writer. */
extern void orc_writer_finish(OrcWriter *writer);

#endif
