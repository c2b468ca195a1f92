/*
 * decoder.h
 *		Decodes the run-length encodings of a stream: bytes, bits, and integers in both versions.
 */
#ifndef ACID_HIVE_ORC_DECODER_H
#define ACID_HIVE_ORC_DECODER_H

#include "orc/input.h"

/* How many values to decode at a time into an array on the stack. */
#define ORC_DECODE_BLOCK 1024

typedef struct OrcDecoder
{
	OrcInput input;
	OrcCoding coding;
	bool is_v2;

	/* What is left of the current run.  Literal bytes are still in the input. */
	uint32_t left;
	bool is_literal;
	uint64_t value; /* otherwise the next value, and what each one adds */
	uint64_t step;
	const int64_t *literals; /* within "buffer" */
	int64_t *buffer;

	/* The unread bits of a byte, moved to its high end. */
	uint8_t bits;
	uint8_t bit_count;
} OrcDecoder;

/* The decoder is zeroed or was in use. */
extern void orc_decoder_open(OrcDecoder *decoder, const OrcFile *file, OrcRange range,
							 OrcCoding coding, bool is_v2);
extern void orc_decoder_seek(OrcDecoder *decoder, OrcPositions *positions);
/* Counts values of the decoder's coding, or raw bytes. */
extern void orc_decoder_skip(OrcDecoder *decoder, uint64_t count);

extern void orc_decode_bytes(OrcDecoder *decoder, uint8_t *values, size_t count);
/* Gives each bit a byte. */
extern void orc_decode_bits(OrcDecoder *decoder, uint8_t *values, size_t count);
extern void orc_decode_integers(OrcDecoder *decoder, int64_t *values, size_t count);
/* Passes over as many as "count" integers while they equal "value", and returns how many. */
extern size_t orc_skip_repeats(OrcDecoder *decoder, int64_t value, size_t count);

#endif
