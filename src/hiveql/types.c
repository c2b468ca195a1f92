/*
 * types.c
 *		Hive's types as PostgreSQL's.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/hashfn.h"
#include "common/string.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "hiveql/statements.h"

#define JSONB "pg_catalog.jsonb"

static const struct
{
	const char *hive;
	const char *sql;
} scalar_types[] = {
	{"tinyint", "smallint"},
	{"smallint", "smallint"},
	{"int", "integer"},
	{"integer", "integer"},
	{"bigint", "bigint"},
	{"boolean", "boolean"},
	{"float", "real"},
	{"real", "real"},
	{"double", "double precision"},
	{"decimal", "numeric(10, 0)"},
	{"dec", "numeric(10, 0)"},
	{"numeric", "numeric(10, 0)"},
	{"string", "pg_catalog.text"},
	{"binary", "pg_catalog.bytea"},
	{"date", "pg_catalog.date"},
	{"timestamp", "timestamp"},
	{"timestamplocaltz", "timestamp with time zone"},
};

const char *
scalar_type(const char *name)
{
	for (size_t i = 0; i < lengthof(scalar_types); i++)
		if (strcmp(scalar_types[i].hive, name) == 0)
			return scalar_types[i].sql;
	return NULL;
}

static int
size_within(const char *type, const char *what, const char *digits, int least, int most)
{
	double size = digits ? strtod(digits, NULL) : 0;

	if (size < least || size > most)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("type %s needs a %s from %d to %d", type, what, least, most)));
	return (int) size;
}

const char *
sized_type(const char *name, const char *size, const char *scale)
{
	const char *scalar = scalar_type(name);

	if (scalar != NULL && size == NULL)
		return scalar;
	if (scalar != NULL && strncmp(scalar, "numeric", strlen("numeric")) == 0)
	{
		int precision = size_within(name, "precision", size, 1, 38);

		return psprintf("numeric(%d, %d)", precision,
						size_within(name, "scale", scale, 0, precision));
	}
	if (strcmp(name, "varchar") == 0 && scale == NULL)
		return psprintf("varchar(%d)", size_within(name, "length", size, 1, 65535));
	if (strcmp(name, "char") == 0 && scale == NULL)
		return psprintf("char(%d)", size_within(name, "length", size, 1, 255));
	ereport(ERROR,
			(errcode(ERRCODE_UNDEFINED_OBJECT),
			 errmsg("Hive has no type \"%s\"%s", name, size ? " with these modifiers" : "")));
}

/* PostgreSQL's arrays of arrays must be rectangular, and Hive's need not. */
const char *
array_type(const char *element)
{
	return pg_str_endswith(element, "[]") ? JSONB : psprintf("%s[]", element);
}

/* Named after its fields, so that the tables of a schema share it. */
const char *
struct_type(Translation *translation, TableName table, List *fields)
{
	const char *schema = database_schema(table.db);
	const char *definition = join_strings(column_definitions(fields), ", ");
	uint64 hash =
		hash_bytes_extended((const unsigned char *) definition, (int) strlen(definition), 0);
	char *name = psprintf("hive_struct_%016llx", (unsigned long long) hash);
	const char *type = quote_qualified_identifier(schema, name);
	const char *create = psprintf("CREATE TYPE %s AS (%s)", type, definition);
	ListCell *cell;

	foreach(cell, translation->steps)
		if (strcmp(((const Step *) lfirst(cell))->sql, create) == 0)
			return type;
	if (!OidIsValid(get_relname_relid(name, get_namespace_oid(schema, false))))
		add_step(translation, OUTPUT_NOTHING, "%s", create);
	return type;
}
