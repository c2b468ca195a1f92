/*
 * import_columns.c
 *		Matches a file's columns, and its partition's keys, with a table's.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "table/import/import_columns.h"

static bool
has_source(const ColumnSource *source)
{
	return source->field != NULL || source->key != NULL;
}

/* An exact match comes first.  A long name is cut, as it was when the column was made. */
static int
find_by_name(TupleDesc desc, const char *long_name)
{
	char *name =
		pnstrdup(long_name, pg_mbcliplen(long_name, (int) strlen(long_name), NAMEDATALEN - 1));
	int found = -1;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (attribute->attisdropped || pg_strcasecmp(NameStr(attribute->attname), name) != 0)
			continue;
		if (found < 0 || strcmp(NameStr(attribute->attname), name) == 0)
			found = i;
	}
	return found;
}

static int
find_by_position(TupleDesc desc, const ColumnSource *sources, uint32 position)
{
	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);

		if (!attribute->attisdropped && !attribute->attgenerated && sources[i].key == NULL &&
			position-- == 0)
			return i;
	}
	return -1;
}

/* The attributes that nothing fills, one of which may be the missing one by another name. */
static int
errdetail_unfilled(TupleDesc desc, const ColumnSource *sources)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < desc->natts; i++)
		if (!TupleDescAttr(desc, i)->attisdropped && !has_source(&sources[i]))
			appendStringInfo(&names, "%s\"%s\"", names.len > 0 ? ", " : "",
							 NameStr(TupleDescAttr(desc, i)->attname));
	return names.len > 0 ? errdetail("Nothing in the file matches %s.", names.data) : 0;
}

static void
report_duplicate(TupleDesc desc, int attribute)
{
	ereport(ERROR, (errcode(ERRCODE_DUPLICATE_COLUMN),
					errmsg("column \"%s\" has more than one match in the imported data",
						   NameStr(TupleDescAttr(desc, attribute)->attname))));
}

/* These two return the name of the first that has no attribute, or NULL. */

static const char *
match_keys(List *keys, TupleDesc desc, ColumnSource *sources)
{
	ListCell *cell;

	foreach(cell, keys)
	{
		const SourceKey *key = lfirst(cell);
		int attribute = find_by_name(desc, key->name);

		if (attribute < 0)
			return key->name;
		if (sources[attribute].key != NULL)
			report_duplicate(desc, attribute);
		sources[attribute].key = key;
	}
	return NULL;
}

static const char *
match_fields(const OrcType *row, TupleDesc desc, ColumnSource *sources)
{
	bool is_struct = row->kind == ORC_STRUCT;
	const char *unmatched = NULL;

	for (uint32 i = 0; i < (is_struct ? row->child_count : 1); i++)
	{
		const OrcType *field = is_struct ? row->children[i] : row;
		const char *positional = psprintf("_col%u", i);
		const char *name = is_struct
							   ? pg_any_to_server(field->name, (int) strlen(field->name), PG_UTF8)
							   : positional;
		int attribute = find_by_name(desc, name);

		CHECK_FOR_INTERRUPTS();
		if (attribute < 0 && strcmp(name, positional) == 0)
			attribute = find_by_position(desc, sources, i);
		if (attribute < 0)
			unmatched = unmatched ? unmatched : name;
		else if (sources[attribute].field != NULL)
			report_duplicate(desc, attribute);
		else
		{
			sources[attribute].field = field;
			sources[attribute].field_index = is_struct ? (int) i : WHOLE_ROW;
		}
	}
	return unmatched;
}

ColumnSource *
match_columns(const OrcType *row, List *keys, TupleDesc desc)
{
	ColumnSource *sources = palloc0(desc->natts * sizeof(ColumnSource));
	const char *unmatched = match_keys(keys, desc, sources);

	if (unmatched != NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("%s has no column for partition key \"%s\"",
							   format_type_be(desc->tdtypeid), unmatched)));
	unmatched = match_fields(row, desc, sources);
	if (unmatched != NULL)
		ereport(ERROR, (errcode(ERRCODE_UNDEFINED_COLUMN),
						errmsg("%s has no column for imported column \"%s\"",
							   format_type_be(desc->tdtypeid), unmatched),
						errdetail_unfilled(desc, sources)));

	/* As in Hive, the directory's value counts where the file has the column too. */
	for (int i = 0; i < desc->natts; i++)
		if (sources[i].key != NULL)
			sources[i].field = NULL;
	return sources;
}
