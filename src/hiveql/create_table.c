/*
 * create_table.c
 *		CREATE TABLE.  A transactional table is one of ours, and any other is a heap table.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "hiveql/statements.h"
#include "table/access_method.h"

List *
column_definitions(List *columns)
{
	List *definitions = NIL;
	ListCell *cell;

	foreach(cell, columns)
	{
		const Column *column = lfirst(cell);

		if (column->type == NULL)
			ereport(ERROR, (errcode(ERRCODE_INVALID_TABLE_DEFINITION),
							errmsg("partition column \"%s\" needs a type", column->name)));
		definitions =
			lappend(definitions, psprintf("%s %s", quote_identifier(column->name), column->type));
	}
	return definitions;
}

void
add_column_comments(Translation *translation, TableName table, List *columns)
{
	ListCell *cell;

	foreach(cell, columns)
	{
		const Column *column = lfirst(cell);

		if (column->comment != NULL)
			add_step(translation, OUTPUT_NOTHING, "COMMENT ON COLUMN %s.%s IS %s", table_sql(table),
					 quote_identifier(column->name), sql_literal(column->comment));
	}
}

const char *
file_format(const char *name)
{
	static const char *const others[] = {"parquet",	 "parquetfile",	 "avro",   "avrofile",
										 "textfile", "sequencefile", "rcfile", "jsonfile"};

	if (strcmp(name, "orc") == 0 || strcmp(name, "orcfile") == 0)
		return "orc";
	for (size_t i = 0; i < lengthof(others); i++)
		if (strcmp(name, others[i]) == 0)
			return name;
	ereport(ERROR, (errcode(ERRCODE_UNDEFINED_OBJECT),
					errmsg("Hive has no file format \"%s\"", name), errhint("Use STORED AS ORC.")));
}

static bool
property_is(const TableDefinition *table, const char *key, const char *value)
{
	const Pair *property = find_pair(table->properties, key);

	return property != NULL && pg_strcasecmp(property->value, value) == 0;
}

static void
check_transactional(const TableDefinition *table, bool is_orc)
{
	if (table->is_external || property_is(table, "external", "true"))
		refuse("an external table cannot be transactional",
			   "Leave out EXTERNAL, and load the files with acid_hive.import_table().");
	if (!is_orc && !property_is(table, "transactional_properties", "insert_only"))
		refuse("a transactional table must be stored as ORC", "Use STORED AS ORC.");
	if (table->is_sorted)
		refuse("a transactional table cannot be SORTED BY", "Leave the clause out.");
}

/* With no word on it, a table is transactional if it has a feature that only ours have. */
static bool
is_transactional(const TableDefinition *table)
{
	bool is_orc = table->format == NULL || strcmp(table->format, "orc") == 0;
	bool asked = table->is_transactional || property_is(table, "transactional", "true");

	if (!asked && find_pair(table->properties, "transactional") != NULL)
	{
		if (!property_is(table, "transactional", "false"))
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("property \"transactional\" must be true or false")));
		return false;
	}
	if (asked)
	{
		check_transactional(table, is_orc);
		return true;
	}
	if (!is_orc || table->is_temporary || table->is_sorted)
		return false;
	if (table->like.name != NULL && is_acid_hive_relid(table_relid(table->like)))
		return true;
	return table->format != NULL || table->partitioned_by != NIL || table->clustered_by != NIL;
}

static const char *
storage_clause(const TableDefinition *table)
{
	const Pair *compression = find_pair(table->properties, "orc.compress");
	List *options = NIL;
	List *keys = NIL;
	ListCell *cell;

	foreach(cell, table->partitioned_by)
		keys = lappend(keys, unconstify(char *, ((const Column *) lfirst(cell))->name));
	if (keys != NIL)
		options =
			lappend(options, psprintf("partitioned_by = %s", sql_literal(identifier_list(keys))));
	if (table->clustered_by != NIL)
		options = lappend(options, psprintf("clustered_by = %s, buckets = %s",
											sql_literal(identifier_list(table->clustered_by)),
											table->buckets));
	if (compression != NULL)
		options = lappend(options, psprintf("compression = %s", sql_literal(compression->value)));
	return options == NIL ? "USING acid_hive"
						  : psprintf("USING acid_hive WITH (%s)", join_strings(options, ", "));
}

static const char *
column_clause(const TableDefinition *table)
{
	bool has_query = table->query.end > 0;

	if ((table->columns != NIL) + (table->like.name != NULL) + has_query != 1)
		ereport(ERROR, (errcode(ERRCODE_INVALID_TABLE_DEFINITION),
						errmsg("CREATE TABLE needs exactly one of a column list, LIKE and AS")));
	if (has_query)
		return "";
	if (table->like.name != NULL)
		return psprintf("(LIKE %s INCLUDING DEFAULTS INCLUDING COMMENTS INCLUDING STORAGE) ",
						table_sql(table->like));
	return psprintf(
		"(%s) ",
		join_strings(column_definitions(list_concat_copy(table->columns, table->partitioned_by)),
					 ", "));
}

static bool
exists_already(const TableDefinition *table)
{
	Oid schema = LookupExplicitNamespace(
		table->is_temporary ? "pg_temp" : database_schema(table->name.db), true);

	return OidIsValid(get_relname_relid(table->name.name, schema));
}

void
translate_create_table(Translation *translation, const TableDefinition *table)
{
	bool transactional = is_transactional(table);
	TableName name = table->name;

	if (table->is_external || table->has_location)
		refuse("cannot create a table over files at a location",
			   "Create a table without one, and load it with COPY or acid_hive.import_table().");
	if (table->if_not_exists && exists_already(table))
	{
		translation->steps = NIL;
		return;
	}
	if (!transactional && (table->partitioned_by != NIL || table->clustered_by != NIL))
		ereport(NOTICE,
				(errmsg("table \"%s\" is not transactional, so it has no partitions or buckets",
						name.name)));

	/* An earlier schema of the path may have a table of this name. */
	name.db = table->is_temporary ? "pg_temp" : database_schema(name.db);
	add_step(translation, OUTPUT_NOTHING, "CREATE %sTABLE %s %s%s%s%s",
			 table->is_temporary ? "TEMPORARY " : "", table_sql(name), column_clause(table),
			 transactional ? storage_clause(table) : "USING heap",
			 table->query.end > 0 ? " AS " : "", query_sql(translation->statement, table->query));
	mark_locking(translation);

	add_column_comments(translation, name, list_concat_copy(table->columns, table->partitioned_by));
	if (table->comment != NULL)
		add_step(translation, OUTPUT_NOTHING, "COMMENT ON TABLE %s IS %s", table_sql(name),
				 sql_literal(table->comment));
	if (table->properties != NIL)
		add_step(translation, OUTPUT_NOTHING, "SELECT acid_hive.set_table_properties(%s, %s)",
				 table_regclass(name), jsonb_literal(table->properties));
}
