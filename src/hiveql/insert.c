/*
 * insert.c
 *		INSERT, and the statements that go to PostgreSQL as they are.
 *
 * Hive's rows list the ordinary columns and then the dynamic partition columns.  A column that was
 * added later comes after the partition columns in PostgreSQL, so the order is always spelled out.
 */
#include "postgres.h"

#include "access/relation.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "hiveql/statements.h"
#include "layout/partition_name.h"
#include "table/access_method.h"

void
translate_passed_on(Translation *translation, int first)
{
	const Statement *statement = translation->statement;

	add_step(translation, OUTPUT_RESULT, "%s",
			 query_sql(statement, (QueryText){first, statement->count}));
	mark_locking(translation);
}

static bool
has_name(List *names, const char *name)
{
	ListCell *cell;

	foreach(cell, names)
		if (pg_strcasecmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

static List *
ordinary_columns(Oid relid, List *keys)
{
	Relation rel = relation_open(relid, AccessShareLock);
	TupleDesc desc = RelationGetDescr(rel);
	List *names = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(desc, i);

		if (!column->attisdropped && column->attgenerated == '\0' &&
			!has_name(keys, NameStr(column->attname)))
			names = lappend(names, pstrdup(NameStr(column->attname)));
	}
	relation_close(rel, AccessShareLock);
	return names;
}

/* A table that is not transactional has no partitions, so the spec just names columns. */
static List *
key_columns(Oid relid, List *spec)
{
	List *keys = NIL;
	ListCell *cell;

	if (is_acid_hive_relid(relid))
	{
		(void) require_spec_name(relid, spec);
		return partition_columns(relid);
	}
	foreach(cell, spec)
		keys = lappend(keys, unconstify(char *, ((const Pair *) lfirst(cell))->key));
	return keys;
}

static const char *
static_value(Oid relid, const char *column, const Pair *term)
{
	AttrNumber attnum = get_attnum(relid, column);
	bool is_null = term->value == NULL || strcmp(term->value, NULL_PARTITION_VALUE) == 0;

	if (attnum == InvalidAttrNumber || strcmp(term->comparison, "=") != 0)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("partition spec must set columns of table \"%s\" with \"=\"",
							   get_rel_name(relid))));

	/* No length, so that a value that is too long is refused and not cut. */
	return psprintf("%s::%s", sql_literal(is_null ? NULL : term->value),
					format_type_extended(get_atttype(relid, attnum), -1,
										 FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY));
}

/* The statement's own snapshot is what its DELETE and its query both see. */
static const char *
heap_overwrite(const Insert *insert)
{
	if (insert->spec != NIL)
		refuse("cannot overwrite a partition of a table that is not transactional",
			   "Use DELETE and INSERT.");
	return psprintf("WITH overwritten AS (DELETE FROM %s) ", table_sql(insert->table));
}

void
translate_insert(Translation *translation, const Insert *insert)
{
	const Statement *statement = translation->statement;
	Oid relid = table_relid(insert->table);
	List *keys = key_columns(relid, insert->spec);
	List *columns = insert->columns != NIL ? insert->columns : ordinary_columns(relid, keys);
	List *static_columns = NIL;
	List *static_values = NIL;
	ListCell *cell;

	foreach(cell, keys)
	{
		const Pair *term = find_pair(insert->spec, lfirst(cell));

		if (term != NULL && term->comparison != NULL)
		{
			static_columns = lappend(static_columns, lfirst(cell));
			static_values =
				lappend(static_values, unconstify(char *, static_value(relid, lfirst(cell), term)));
		}
		else if (!has_name(columns, lfirst(cell)))
			columns = lappend(columns, lfirst(cell));
	}

	if (insert->overwrites && is_acid_hive_relid(relid))
	{
		const char *part = require_spec_name(relid, insert->spec);

		add_step(translation, OUTPUT_COUNT, "SELECT acid_hive.insert_overwrite(%s, %s, %s, %s, %s)",
				 table_regclass(insert->table), sql_literal(query_sql(statement, insert->query)),
				 sql_literal(part[0] != '\0' ? part : NULL), sql_boolean(insert->if_not_exists),
				 sql_literal(identifier_list(columns)));
	}
	else
		add_step(translation, OUTPUT_RESULT, "%sINSERT INTO %s (%s) %s",
				 insert->overwrites ? heap_overwrite(insert) : "", table_sql(insert->table),
				 identifier_list(list_concat_copy(columns, static_columns)),
				 static_values == NIL ? query_sql(statement, insert->query)
									  : query_sql_with_columns(statement, insert->query,
															   join_strings(static_values, ", ")));
	mark_locking(translation);
}
