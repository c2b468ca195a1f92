/*
 * type.h
 *		What the library's own files need to know about types.
 */
#ifndef ACID_HIVE_ORC_TYPE_H
#define ACID_HIVE_ORC_TYPE_H

#include "orc/orc.h"

#define ORC_MAX_PRECISION 38
#define ORC_MAX_VARIANTS 256

/* The arrays of an OrcVector that a type uses, besides "nulls". */
typedef enum OrcArrays
{
	ORC_USES_INTS = 1 << 0,
	ORC_USES_NANOS = 1 << 1,
	ORC_USES_DOUBLES = 1 << 2,
	ORC_USES_WIDE = 1 << 3,
	ORC_USES_OFFSETS = 1 << 4,
	ORC_USES_BYTES = 1 << 5
} OrcArrays;

extern unsigned orc_type_arrays(const OrcType *type);
/* The bytes that one row takes in those arrays and in "nulls", apart from a string's own. */
extern size_t orc_type_row_size(const OrcType *type);
/* Whether this one node has the children and the precision that its kind allows. */
extern bool orc_type_is_valid(const OrcType *type);

/* Whether the children's rows are the parent's own, as opposed to its elements. */
static inline bool
orc_type_shares_rows(const OrcType *type)
{
	return type->kind == ORC_STRUCT || type->kind == ORC_UNION;
}

#endif
