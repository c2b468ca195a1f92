/*
 * resource_plan.c
 *		Statements on resource plans.  Each is one call of a SQL function, which checks it.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "hiveql/statements.h"

void
translate_plan_call(Translation *translation, const char *function, const char *plan, List *options)
{
	StringInfoData arguments;
	ListCell *cell;

	initStringInfo(&arguments);
	if (plan != NULL)
		appendStringInfoString(&arguments, sql_literal(plan));
	foreach(cell, options)
	{
		const Pair *option = lfirst(cell);

		appendStringInfo(&arguments, ", %s => %s", option->key, option->value);
	}
	add_step(translation, OUTPUT_NOTHING, "SELECT acid_hive.%s(%s)", function, arguments.data);
}

Pair *
plan_option(const char *parameter, const char *value)
{
	return make_pair(parameter, NULL, sql_literal(value));
}

/* An option that is given twice has its last value, as in Hive. */
List *
add_plan_option(List *options, Pair *option)
{
	const Pair *earlier = find_pair(options, option->key);

	return lappend(list_delete_ptr(options, unconstify(Pair *, earlier)), option);
}

void
translate_create_pool(Translation *translation, const char *plan, List *options)
{
	if (find_pair(options, "alloc_fraction") == NULL ||
		find_pair(options, "query_parallelism") == NULL)
		ereport(ERROR, (errcode(ERRCODE_SYNTAX_ERROR),
						errmsg("CREATE POOL needs ALLOC_FRACTION and QUERY_PARALLELISM")));
	translate_plan_call(translation, "create_pool", plan, options);
}

/* The grammar's names are in lower case, but counters are known by their capitals. */
const char *
trigger_expression(const char *counter, const char *limit)
{
	char *capitals = pstrdup(counter);

	for (char *letter = capitals; *letter != '\0'; letter++)
		*letter = (char) pg_ascii_toupper((unsigned char) *letter);
	return psprintf("%s > %s", capitals, limit);
}
