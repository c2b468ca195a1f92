/*
 * user_query.c
 *		A statement that a user has passed to one of our functions as text.
 */
#include "postgres.h"

#include "tcop/tcopprot.h"

#include "table/ddl/user_query.h"

static void
point_into_text(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

void
user_query_begin(ErrorContextCallback *context, const char *text)
{
	context->callback = point_into_text;
	context->arg = unconstify(char *, text);
	context->previous = error_context_stack;
	error_context_stack = context;
}

void
user_query_end(const ErrorContextCallback *context)
{
	error_context_stack = context->previous;
}

RawStmt *
user_query_parse(const char *text)
{
	List *statements = pg_parse_query(text);

	if (list_length(statements) != 1)
		ereport(ERROR,
				(errcode(ERRCODE_SYNTAX_ERROR), errmsg("the query must be exactly one statement")));
	return linitial_node(RawStmt, statements);
}
