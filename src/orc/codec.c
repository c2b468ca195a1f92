/*
 * codec.c
 *		Calls libdeflate, snappy, lz4 and zstd.
 *
 * Their contexts are made at first use and last as long as the process, so that no jump out of
 * the library can leak one.  No callback runs while a context is in use.
 */
#include "orc/codec.h"

#include <libdeflate.h>
#include <lz4.h>
#include <snappy-c.h>
#include <zstd.h>

/* On numbers, higher levels gain nothing; on text, a tenth of the size for twice the time. */
#define DEFLATE_LEVEL 1
#define ZSTD_LEVEL 1

static struct libdeflate_compressor *deflater;
static struct libdeflate_decompressor *inflater;
static ZSTD_CCtx *zstd_compressor;
static ZSTD_DCtx *zstd_decompressor;

bool
orc_codec_exists(uint32_t compression)
{
	return compression == ORC_NONE || compression == ORC_ZLIB || compression == ORC_SNAPPY ||
		   compression == ORC_LZ4 || compression == ORC_ZSTD;
}

static void *
require(const OrcEnv *env, void *context)
{
	if (context == NULL)
		orc_fail(env, ORC_LIMIT, "out of memory for a compression library");
	return context;
}

void
orc_compress(const OrcEnv *env, OrcCompression compression, const uint8_t *bytes, size_t size,
			 OrcBuffer *result)
{
	size_t room = size + size / 4 + 1024; /* more than any of them can need */
	size_t written = 0;
	uint8_t *to;

	result->size = 0;
	to = orc_buffer_reserve(env, result, room);
	switch (compression)
	{
		case ORC_ZLIB:
			if (deflater == NULL)
				deflater = require(env, libdeflate_alloc_compressor(DEFLATE_LEVEL));
			written = libdeflate_deflate_compress(deflater, bytes, size, to, room);
			break;
		case ORC_SNAPPY:
			if (snappy_compress((const char *) bytes, size, (char *) to, &room) == SNAPPY_OK)
				written = room;
			break;
		case ORC_LZ4:
			written = (size_t) LZ4_compress_default((const char *) bytes, (char *) to, (int) size,
													(int) room);
			break;
		case ORC_ZSTD:
			if (zstd_compressor == NULL)
				zstd_compressor = require(env, ZSTD_createCCtx());
			written = ZSTD_compressCCtx(zstd_compressor, to, room, bytes, size, ZSTD_LEVEL);
			if (ZSTD_isError(written))
				written = 0;
			break;
		case ORC_NONE:
			break;
	}
	if (written == 0)
		orc_fail(env, ORC_LIMIT, "could not compress a chunk of %zu bytes", size);
	result->size = written;
}

bool
orc_decompress(const OrcEnv *env, OrcCompression compression, const uint8_t *bytes, size_t size,
			   OrcBuffer *result)
{
	uint8_t *to = result->bytes;
	size_t written = result->capacity;
	bool done = false;

	switch (compression)
	{
		case ORC_ZLIB:
			if (inflater == NULL)
				inflater = require(env, libdeflate_alloc_decompressor());
			done = libdeflate_deflate_decompress(inflater, bytes, size, to, result->capacity,
												 &written) == LIBDEFLATE_SUCCESS;
			break;
		case ORC_SNAPPY:
			done =
				snappy_uncompress((const char *) bytes, size, (char *) to, &written) == SNAPPY_OK;
			break;
		case ORC_LZ4:
			written = (size_t) LZ4_decompress_safe((const char *) bytes, (char *) to, (int) size,
												   (int) result->capacity);
			done = written <= result->capacity;
			break;
		case ORC_ZSTD:
			if (zstd_decompressor == NULL)
				zstd_decompressor = require(env, ZSTD_createDCtx());
			written = ZSTD_decompressDCtx(zstd_decompressor, to, result->capacity, bytes, size);
			done = !ZSTD_isError(written);
			break;
		case ORC_NONE:
			break;
	}
	result->size = done ? written : 0;
	return done;
}
