/*
 * codec.h
 *		The compression libraries behind one interface, a chunk at a time.
 */
#ifndef ACID_HIVE_ORC_CODEC_H
#define ACID_HIVE_ORC_CODEC_H

#include "orc/alloc.h"

extern bool orc_codec_exists(uint32_t compression);

/* Replaces the contents of "result". */
extern void orc_compress(const OrcEnv *env, OrcCompression compression, const uint8_t *bytes,
						 size_t size, OrcBuffer *result);

/* Replaces the contents of "result".  False if the bytes are bad or need more than its capacity. */
extern bool orc_decompress(const OrcEnv *env, OrcCompression compression, const uint8_t *bytes,
						   size_t size, OrcBuffer *result);

#endif
