/*
 * bits.h
 *		Words in a stated byte order, zigzag and varints.
 */
#ifndef ACID_HIVE_ORC_BITS_H
#define ACID_HIVE_ORC_BITS_H

#include <stdint.h>
#include <string.h>

/* For a loop that is to be compiled once for each value of a constant argument. */
#define ORC_SPECIALIZED static inline __attribute__((always_inline))

#define ORC_LONGEST_VARINT 10
#define ORC_HIGH_BITS UINT64_C(0x8080808080808080)

#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define ORC_LITTLE_ENDIAN(word) (word)
#else
#define ORC_LITTLE_ENDIAN(word) __builtin_bswap64(word)
#endif

static inline uint64_t
orc_load_little(const uint8_t *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return ORC_LITTLE_ENDIAN(word);
}

static inline uint64_t
orc_load_big(const uint8_t *bytes)
{
	return __builtin_bswap64(orc_load_little(bytes));
}

static inline void
orc_store_little(uint8_t *bytes, uint64_t word)
{
	word = ORC_LITTLE_ENDIAN(word);
	memcpy(bytes, &word, sizeof(word));
}

static inline void
orc_store_big(uint8_t *bytes, uint64_t word)
{
	orc_store_little(bytes, __builtin_bswap64(word));
}

/* At least 1. */
static inline unsigned
orc_bit_length(uint64_t value)
{
	return 64 - (unsigned) __builtin_clzll(value | 1);
}

static inline uint64_t
orc_zigzag(int64_t value)
{
	return ((uint64_t) value << 1) ^ (uint64_t) (value >> 63);
}

static inline int64_t
orc_unzigzag(uint64_t value)
{
	return (int64_t) ((value >> 1) ^ -(value & 1));
}

/* Returns the end. */
static inline uint8_t *
orc_store_varint(uint8_t *bytes, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*bytes++ = (uint8_t) (value | 0x80);
	*bytes++ = (uint8_t) value;
	return bytes;
}

#endif
