/*
 * input.h
 *		A range of a file as a stream of bytes, fetched and decompressed a chunk at a time.
 */
#ifndef ACID_HIVE_ORC_INPUT_H
#define ACID_HIVE_ORC_INPUT_H

#include "orc/format.h"
#include "orc/reader.h"

typedef struct OrcFile
{
	const OrcEnv *env;
	OrcSource source;
	OrcCompression compression;
	size_t chunk_size;
	OrcBuffer tail; /* the last bytes, which are all of a small file */
} OrcFile;

/* Checked to lie within the file. */
typedef struct OrcRange
{
	uint64_t offset;
	uint64_t length;
} OrcRange;

/* What is left of a row group's positions. */
typedef struct OrcPositions
{
	const uint64_t *next;
	size_t count;
} OrcPositions;

typedef struct OrcInput
{
	/* The unread part of the current chunk.  ORC_SLACK more bytes can be loaded past the end. */
	const uint8_t *next;
	const uint8_t *end;

	const OrcFile *file;
	OrcRange range;
	const uint8_t *chunk;  /* NULL if none is loaded */
	uint64_t chunk_offset; /* within the range, like next_offset */
	uint64_t next_offset;
	OrcBuffer window; /* bytes as they are in the file */
	uint64_t window_offset;
	OrcBuffer plain;
} OrcInput;

/* The input is zeroed or was in use, in which case it keeps its buffers.  Reads nothing yet. */
extern void orc_input_open(OrcInput *input, const OrcFile *file, OrcRange range);
extern void orc_input_seek(OrcInput *input, OrcPositions *positions);
extern uint64_t orc_next_position(const OrcEnv *env, OrcPositions *positions);

/* These fail at the end of the stream. */
extern void orc_input_refill(OrcInput *input);
extern void orc_input_read(OrcInput *input, void *bytes, size_t size);
extern void orc_input_skip(OrcInput *input, uint64_t size);

static inline uint8_t
orc_input_byte(OrcInput *input)
{
	if (input->next == input->end)
		orc_input_refill(input);
	return *input->next++;
}

/* The next bytes, with slack after them.  They are copied to "spare" only if chunks part them. */
static inline const uint8_t *
orc_input_take(OrcInput *input, size_t size, uint8_t *spare)
{
	if (size == 0 || size > (size_t) (input->end - input->next))
	{
		orc_input_read(input, spare, size);
		return spare;
	}
	input->next += size;
	return input->next - size;
}

/* Parses a whole range as one message, which is left in the arena. */
extern void *orc_read_message(const OrcFile *file, OrcRange range, OrcArena *arena,
							  const ProtobufCMessageDescriptor *descriptor);

#endif
