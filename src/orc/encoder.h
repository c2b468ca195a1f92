/*
 * encoder.h
 *		Run-length encoding.  Each call writes whole runs, so no state is carried between calls and
 *		a row group can start at any of them.
 */
#ifndef ACID_HIVE_ORC_ENCODER_H
#define ACID_HIVE_ORC_ENCODER_H

#include "orc/output.h"

extern void orc_encode_bytes(OrcOutput *output, const uint8_t *values, size_t count);
/* In version 2.  The coding is ORC_CODING_SIGNED or ORC_CODING_UNSIGNED. */
extern void orc_encode_integers(OrcOutput *output, OrcCoding coding, const int64_t *values,
								size_t count);
extern void orc_encode_repeats(OrcOutput *output, OrcCoding coding, int64_t value, size_t count);

#endif
