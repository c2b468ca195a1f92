/*
 * bitpack.h
 *		Integers of a fixed width, packed from the most significant bit of each byte.
 *
 * The width is one that orc_code_width returns.  Packed bytes need ORC_SLACK after them.
 */
#ifndef ACID_HIVE_ORC_BITPACK_H
#define ACID_HIVE_ORC_BITPACK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t
orc_packed_size(size_t count, unsigned width)
{
	return (count * width + 7) / 8;
}

/* Returns the end of the packed bytes. */
extern uint8_t *orc_pack(uint8_t *bytes, const uint64_t *values, size_t count, unsigned width);

extern void orc_unpack(const uint8_t *bytes, int64_t *values, size_t count, unsigned width,
					   int64_t addend);
extern void orc_unpack_zigzag(const uint8_t *bytes, int64_t *values, size_t count, unsigned width);

#endif
