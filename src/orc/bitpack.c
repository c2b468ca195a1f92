/*
 * bitpack.c
 *		Packs and unpacks bits.  Unpacking is compiled for each width, because eight values fill
 *		whole bytes and so all their offsets and shifts are constants.
 */
#include "orc/bitpack.h"

#include "orc/bits.h"

/* clang-format off */
#define EACH_WIDTH(X) \
	X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) \
	X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(26) X(28) X(30) X(32) X(40) X(48) X(56) X(64)
/* clang-format on */

uint8_t *
orc_pack(uint8_t *bytes, const uint64_t *values, size_t count, unsigned width)
{
	uint64_t pending = 0;
	unsigned bits = 0;

	if (width == 64)
	{
		for (size_t i = 0; i < count; i++)
			orc_store_big(bytes + i * 8, values[i]);
		return bytes + count * 8;
	}
	for (size_t i = 0; i < count; i++)
	{
		pending = pending << width | values[i];
		bits += width;
		orc_store_big(bytes, pending << (64 - bits));
		bytes += bits / 8;
		bits %= 8;
	}
	return bytes + (bits > 0);
}

ORC_SPECIALIZED int64_t
extract(const uint8_t *bytes, size_t index, unsigned width, bool zigzag, int64_t addend)
{
	/* Eight narrow values come from one load. */
	size_t skipped = width <= 8 ? 0 : index * width / 8;
	uint64_t value = orc_load_big(bytes + skipped) << (index * width - skipped * 8) >> (64 - width);

	return zigzag ? orc_unzigzag(value) : (int64_t) (value + (uint64_t) addend);
}

ORC_SPECIALIZED void
unpack(const uint8_t *restrict bytes, int64_t *restrict values, size_t count, unsigned width,
	   bool zigzag, int64_t addend)
{
	for (; count >= 8; count -= 8, values += 8, bytes += width)
	{
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++)
			values[i] = extract(bytes, i, width, zigzag, addend);
	}
	for (size_t i = 0; i < count; i++)
		values[i] = extract(bytes, i, width, zigzag, addend);
}

void
orc_unpack(const uint8_t *bytes, int64_t *values, size_t count, unsigned width, int64_t addend)
{
#define UNPACK(bits)                                                                               \
	case bits:                                                                                     \
		unpack(bytes, values, count, bits, false, addend);                                         \
		break;

	switch (width)
	{
		EACH_WIDTH(UNPACK)
		default:
			__builtin_unreachable();
	}
}

void
orc_unpack_zigzag(const uint8_t *bytes, int64_t *values, size_t count, unsigned width)
{
#define UNPACK_ZIGZAG(bits)                                                                        \
	case bits:                                                                                     \
		unpack(bytes, values, count, bits, true, 0);                                               \
		break;

	switch (width)
	{
		EACH_WIDTH(UNPACK_ZIGZAG)
		default:
			__builtin_unreachable();
	}
}
