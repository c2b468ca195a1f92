/*
 * decimal.h
 *		Decimals: zigzag varints with a scale each in streams, and text in statistics.
 */
#ifndef ACID_HIVE_ORC_DECIMAL_H
#define ACID_HIVE_ORC_DECIMAL_H

#include "orc/decoder.h"
#include "orc/output.h"

#define ORC_DECIMAL_TEXT_SIZE 48

/* These give the values at the scale asked for, rounding halves away from zero. */
extern void orc_decode_narrow_decimals(OrcInput *digits, OrcDecoder *scales, uint32_t scale,
									   int64_t *values, size_t count);
extern void orc_decode_wide_decimals(OrcInput *digits, OrcDecoder *scales, uint32_t scale,
									 OrcInt128 *values, size_t count);
extern void orc_skip_decimals(OrcInput *digits, OrcDecoder *scales, uint64_t count);

extern void orc_encode_narrow_decimals(OrcOutput *digits, const int64_t *values, size_t count);
extern void orc_encode_wide_decimals(OrcOutput *digits, const OrcInt128 *values, size_t count);

/* Whether it has at most the 38 digits that other readers can hold. */
extern bool orc_decimal_is_portable(OrcInt128 value);
/* Returns the start of the text, which is somewhere in "buffer". */
extern char *orc_decimal_format(OrcInt128 value, uint32_t scale,
								char buffer[ORC_DECIMAL_TEXT_SIZE]);
/* False unless it is a plain number that fits at that scale. */
extern bool orc_decimal_parse(const char *text, uint32_t scale, OrcInt128 *value);

#endif
