/*
 * column_reader.h
 *		Turns the streams of a tree of columns into vectors, within one stripe at a time.
 */
#ifndef ACID_HIVE_ORC_COLUMN_READER_H
#define ACID_HIVE_ORC_COLUMN_READER_H

#include "orc/decoder.h"
#include "orc/tail.h"

typedef struct OrcColumnReader
{
	OrcVector vector; /* points into the buffers below, or into a decoder's chunk */
	const OrcFile *file;
	uint32_t child_count; /* of those that are read */
	struct OrcColumnReader **children;

	OrcDecoder present;
	OrcDecoder data;
	OrcDecoder extra;
	bool has_dictionary;

	OrcBuffer nulls;
	OrcBuffer values; /* ints, doubles, wide or offsets */
	OrcBuffer others; /* nanos, codes, or a union's nulls for one variant */
	OrcBuffer strings;
} OrcColumnReader;

/* Reads the column and all below it. */
extern OrcColumnReader *orc_column_reader_create(OrcReader *reader, const OrcType *type);
/* Reads a struct for the sake of one of its fields. */
extern OrcColumnReader *orc_column_reader_enclose(OrcReader *reader, const OrcType *type,
												  OrcColumnReader *field);

/* Goes to the first row of a stripe, given the streams of all its columns. */
extern void orc_column_start(OrcColumnReader *column, const OrcColumnStreams *streams);
extern void orc_column_seek(OrcColumnReader *column, OrcPositions positions);
/* Unlike the others, this one counts only the rows that the parent has. */
extern void orc_column_skip(OrcColumnReader *column, uint64_t count);
/* "hidden" is NULL, or has 1 for each row that the parent lacks. */
extern void orc_column_read(OrcColumnReader *column, uint32_t count, const uint8_t *hidden);

#endif
