/*
 * type.c
 *		Trees of ORC types.
 */
#include "orc/type.h"

#include <stdio.h>
#include <string.h>

#include "orc/alloc.h"

static const struct
{
	const char *name;
	unsigned arrays;
} kinds[] = {
	[ORC_BOOLEAN] = {"boolean", ORC_USES_INTS},
	[ORC_BYTE] = {"tinyint", ORC_USES_INTS},
	[ORC_SHORT] = {"smallint", ORC_USES_INTS},
	[ORC_INT] = {"int", ORC_USES_INTS},
	[ORC_LONG] = {"bigint", ORC_USES_INTS},
	[ORC_FLOAT] = {"float", ORC_USES_DOUBLES},
	[ORC_DOUBLE] = {"double", ORC_USES_DOUBLES},
	[ORC_STRING] = {"string", ORC_USES_OFFSETS | ORC_USES_BYTES},
	[ORC_BINARY] = {"binary", ORC_USES_OFFSETS | ORC_USES_BYTES},
	[ORC_TIMESTAMP] = {"timestamp", ORC_USES_INTS | ORC_USES_NANOS},
	[ORC_LIST] = {"array", ORC_USES_OFFSETS},
	[ORC_MAP] = {"map", ORC_USES_OFFSETS},
	[ORC_STRUCT] = {"struct", 0},
	[ORC_UNION] = {"uniontype", ORC_USES_INTS},
	[ORC_DECIMAL] = {"decimal", ORC_USES_INTS},
	[ORC_DATE] = {"date", ORC_USES_INTS},
	[ORC_VARCHAR] = {"varchar", ORC_USES_OFFSETS | ORC_USES_BYTES},
	[ORC_CHAR] = {"char", ORC_USES_OFFSETS | ORC_USES_BYTES},
	[ORC_TIMESTAMP_INSTANT] = {"timestamp with local time zone", ORC_USES_INTS | ORC_USES_NANOS},
};

OrcType *
orc_type_create(const OrcEnv *env, OrcKind kind)
{
	OrcType *type = orc_allocate_zero(env, sizeof(OrcType));

	type->kind = kind;
	return type;
}

void
orc_type_add_child(const OrcEnv *env, OrcType *parent, const char *name, OrcType *child)
{
	size_t count = parent->child_count;

	/* The array is full whenever the count is zero or a power of two. */
	if ((count & (count - 1)) == 0)
		parent->children = orc_reallocate(env, parent->children, count * sizeof(OrcType *),
										  ORC_MAX(count * 2, 1) * sizeof(OrcType *));
	child->name = name ? memcpy(orc_allocate(env, strlen(name) + 1), name, strlen(name) + 1) : NULL;
	parent->children[parent->child_count++] = child;
}

static uint32_t
number_from(OrcType *type, uint32_t next)
{
	type->column = next++;
	for (uint32_t i = 0; i < type->child_count; i++)
		next = number_from(type->children[i], next);
	return next;
}

uint32_t
orc_type_number(OrcType *root)
{
	return number_from(root, 0);
}

unsigned
orc_type_arrays(const OrcType *type)
{
	if (type->kind == ORC_DECIMAL && type->precision > ORC_NARROW_PRECISION)
		return ORC_USES_WIDE;
	return kinds[type->kind].arrays;
}

size_t
orc_type_row_size(const OrcType *type)
{
	unsigned arrays = orc_type_arrays(type);

	return sizeof(uint8_t) + (arrays & ORC_USES_INTS ? sizeof(int64_t) : 0) +
		   (arrays & ORC_USES_NANOS ? sizeof(int32_t) : 0) +
		   (arrays & ORC_USES_DOUBLES ? sizeof(double) : 0) +
		   (arrays & ORC_USES_WIDE ? sizeof(OrcInt128) : 0) +
		   (arrays & ORC_USES_OFFSETS ? sizeof(uint64_t) : 0);
}

bool
orc_type_is_valid(const OrcType *type)
{
	switch (type->kind)
	{
		case ORC_STRUCT:
			return true;
		case ORC_LIST:
			return type->child_count == 1;
		case ORC_MAP:
			return type->child_count == 2;
		case ORC_UNION:
			return type->child_count >= 1 && type->child_count <= ORC_MAX_VARIANTS;
		case ORC_DECIMAL:
			return type->child_count == 0 && type->precision >= 1 &&
				   type->precision <= ORC_MAX_PRECISION && type->scale <= type->precision;
		default:
			return type->child_count == 0;
	}
}

static void
append_text(const OrcEnv *env, OrcBuffer *text, const char *string)
{
	orc_buffer_append(env, text, string, strlen(string));
}

static void
append_field_name(const OrcEnv *env, OrcBuffer *text, const char *name)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
	const char *quote = name[0] != '\0' && name[strspn(name, plain)] == '\0' ? "" : "`";

	append_text(env, text, quote);
	for (; *name; name++)
	{
		if (*name == '`')
			append_text(env, text, "`");
		orc_buffer_append(env, text, name, 1);
	}
	append_text(env, text, quote);
	append_text(env, text, ":");
}

static void
append_type(const OrcEnv *env, OrcBuffer *text, const OrcType *type)
{
	char modifier[32] = "";

	if (type->kind == ORC_DECIMAL)
		(void) snprintf(modifier, sizeof(modifier), "(%u,%u)", type->precision, type->scale);
	else if (type->kind == ORC_CHAR || type->kind == ORC_VARCHAR)
		(void) snprintf(modifier, sizeof(modifier), "(%u)", type->length);
	append_text(env, text, kinds[type->kind].name);
	append_text(env, text, modifier);
	if (type->child_count == 0 && type->kind != ORC_STRUCT)
		return;

	append_text(env, text, "<");
	for (uint32_t i = 0; i < type->child_count; i++)
	{
		if (i > 0)
			append_text(env, text, ",");
		if (type->children[i]->name)
			append_field_name(env, text, type->children[i]->name);
		append_type(env, text, type->children[i]);
	}
	append_text(env, text, ">");
}

char *
orc_type_to_string(const OrcEnv *env, const OrcType *type)
{
	OrcBuffer text = {0};

	append_type(env, &text, type);
	orc_buffer_append(env, &text, "", 1);
	return (char *) text.bytes;
}
