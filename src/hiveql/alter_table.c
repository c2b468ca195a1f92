/*
 * alter_table.c
 *		ALTER TABLE: names, columns, partitions and compaction.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "hiveql/statements.h"
#include "table/access_method.h"

static void
add_rename(Translation *translation, const char *schema, const char *from, const char *to)
{
	add_step(translation, OUTPUT_NOTHING, "ALTER TABLE %s RENAME TO %s",
			 quote_qualified_identifier(schema, from), quote_identifier(to));
}

/* Hive moves and renames at once.  Two steps need a name that is free in both schemas. */
void
translate_rename(Translation *translation, TableName table, TableName new_name)
{
	Oid relid = table_relid(table);
	const char *schema = get_namespace_name(get_rel_namespace(relid));
	const char *new_schema = new_name.db ? database_schema(new_name.db) : schema;
	const char *name = table.name;

	if (strcmp(schema, new_schema) != 0)
	{
		name = psprintf("hive_moving_%u", relid);
		add_rename(translation, schema, table.name, name);
		add_step(translation, OUTPUT_NOTHING, "ALTER TABLE %s SET SCHEMA %s",
				 quote_qualified_identifier(schema, name), quote_identifier(new_schema));
	}
	add_rename(translation, new_schema, name, new_name.name);
	translation->locking_sql =
		psprintf("ALTER TABLE %s RENAME TO %s", table_sql(table), quote_identifier(new_name.name));
}

void
translate_add_columns(Translation *translation, TableName table, List *columns)
{
	add_step(translation, OUTPUT_NOTHING, "ALTER TABLE %s ADD COLUMN %s", table_sql(table),
			 join_strings(column_definitions(columns), ", ADD COLUMN "));
	mark_locking(translation);
	add_column_comments(translation, table, columns);
}

void
translate_change_column(Translation *translation, TableName table, const char *old_name,
						Column *column)
{
	add_step(translation, OUTPUT_NOTHING, "ALTER TABLE %s ALTER COLUMN %s TYPE %s",
			 table_sql(table), quote_identifier(old_name), column->type);
	mark_locking(translation);
	if (strcmp(old_name, column->name) != 0)
		add_step(translation, OUTPUT_NOTHING, "ALTER TABLE %s RENAME COLUMN %s TO %s",
				 table_sql(table), quote_identifier(old_name), quote_identifier(column->name));
	add_column_comments(translation, table, list_make1(column));
}

void
translate_set_properties(Translation *translation, TableName table, List *properties)
{
	const Pair *transactional = find_pair(properties, "transactional");
	bool converts = transactional != NULL && pg_strcasecmp(transactional->value, "true") == 0 &&
					!is_acid_hive_relid(table_relid(table));

	add_step(translation, OUTPUT_NOTHING, "SELECT acid_hive.set_table_properties(%s, %s)",
			 table_regclass(table), jsonb_literal(properties));
	translation->locking_sql =
		psprintf("ALTER TABLE %s SET %s", table_sql(table),
				 converts ? "ACCESS METHOD acid_hive" : "(tblproperties = '{}')");
}

void
translate_add_partitions(Translation *translation, TableName table, List *specs, bool if_not_exists)
{
	ListCell *cell;

	foreach(cell, specs)
		add_step(translation, OUTPUT_NOTHING, "SELECT acid_hive.add_partition(%s, %s, %s)",
				 table_regclass(table),
				 sql_literal(require_spec_name(table_relid(table), lfirst(cell))),
				 sql_boolean(if_not_exists));
	mark_locking(translation);
}

void
translate_erase_partitions(Translation *translation, const char *function, TableName table,
						   List *specs, bool if_exists)
{
	List *calls = NIL;
	ListCell *cell;

	foreach(cell, specs)
	{
		const char *name = spec_name(table_relid(table), lfirst(cell));

		if (name != NULL && name[0] != '\0')
		{
			calls =
				lappend(calls, psprintf("acid_hive.%s(%s, %s, %s)", function, table_regclass(table),
										sql_literal(name), sql_boolean(if_exists)));
			add_step(translation, OUTPUT_NOTHING, "SELECT %s", (const char *) llast(calls));
		}
		else if (name != NULL && strcmp(function, "drop_partition") == 0)
			ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
							errmsg("partition spec must give a value")));
		else
		{
			add_step(translation, OUTPUT_NOTHING,
					 "SELECT acid_hive.%s(%s, partition, true) FROM %s", function,
					 table_regclass(table), matching_partitions(table, lfirst(cell)));
			/* Its locks cannot be explained, and so those of the statement cannot. */
			mark_locking(translation);
		}
	}
	if (translation->locking_sql == NULL)
		translation->locking_sql = psprintf("SELECT %s", join_strings(calls, ", "));
}

void
translate_compact(Translation *translation, TableName table, List *spec, const char *type,
				  bool waits)
{
	const char *part = stored_spec_name(table, spec);

	if (pg_strcasecmp(type, "rebalance") == 0)
		refuse("cannot rebalance a table", "Set the options clustered_by and buckets instead.");

	if (part != NULL)
		add_step(translation, OUTPUT_NOTHING, "SELECT acid_hive.hive_require_partition(%s, %s)",
				 table_regclass(table), sql_literal(part));
	add_step(translation, OUTPUT_ID, "SELECT acid_hive.compact(%s, %s, %s)", table_regclass(table),
			 sql_literal(type), sql_literal(part));
	add_step(translation, OUTPUT_MESSAGES,
			 "SELECT pg_catalog.concat('INFO  : Compaction enqueued with id ', $1)");
	if (waits)
		add_step(
			translation, OUTPUT_MESSAGES,
			"SELECT pg_catalog.concat('INFO  : Compaction with id ', $1, ' finished with status: ',"
			" acid_hive.wait_for_compaction($1, '24 days'))")
			->commits_first = true;
}
