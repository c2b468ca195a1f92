/*
 * query.c
 *		Respells a query for PostgreSQL, token by token.  It is not parsed here.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "hiveql/statements.h"

static int
depth_change(const Statement *statement, int index)
{
	return (int) token_is(statement, index, "(") - (int) token_is(statement, index, ")");
}

/* The first of these words outside parentheses, or the end. */
static int
find_word(const Statement *statement, int first, const char *const *words)
{
	int depth = 0;
	int index;

	for (index = first; index < statement->count; index++)
	{
		CHECK_FOR_INTERRUPTS();
		for (const char *const *word = words; depth == 0 && *word != NULL; word++)
			if (token_is(statement, index, *word) && !token_is(statement, index - 1, ".") &&
				!(token_is(statement, index, "from") && token_is(statement, index - 1, "distinct")))
				return index;
		depth += depth_change(statement, index);
	}
	return index;
}

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

const Statement *
move_with_clause_into_query(const Statement *statement)
{
	int with = token_is(statement, 0, "explain") ? 1 : 0;
	Statement *moved;
	int insert;
	int query;

	while (with > 0 &&
		   (token_is(statement, with, "formatted") || token_is(statement, with, "locks")))
		with++;
	if (!token_is(statement, with, "with"))
		return statement;
	insert = find_word(statement, with, WORDS("insert"));
	query = find_word(statement, insert, WORDS("select", "values"));
	if (query == statement->count)
		return statement;

	moved = palloc_object(Statement);
	*moved = *statement;
	moved->tokens = palloc_array(Token, statement->count + 1);
	memcpy(moved->tokens, statement->tokens, (statement->count + 1) * sizeof(Token));
	memcpy(moved->tokens + with, statement->tokens + insert, (query - insert) * sizeof(Token));
	memcpy(moved->tokens + with + query - insert, statement->tokens + with,
		   (insert - with) * sizeof(Token));
	return moved;
}

static const char *
name_sql(const Statement *statement, int index)
{
	const char *name = token_value(statement, index);
	bool is_bare = statement->tokens[index].kind == TOKEN_WORD;
	bool follows_dot = token_is(statement, index - 1, ".");
	const char *type = is_bare ? scalar_type(name) : NULL;

	if (token_is(statement, index + 1, ".") && !follows_dot && strcmp(name, "default") == 0)
		return quote_identifier(database_schema(name));
	if (strcmp(name, "hive_locks") == 0 && !OidIsValid(RelnameGetRelid(name)) &&
		(token_is(statement, index - 1, "from") || token_is(statement, index - 1, "join")))
		return "acid_hive.hive_locks";

	/* CAST(x AS string), as opposed to an alias that ends a subquery */
	if (type != NULL && token_is(statement, index - 1, "as") && token_is(statement, index + 1, ")"))
	{
		int open = index;

		for (int depth = 0; open > 0 && depth < 1; depth += depth_change(statement, open))
		{
			CHECK_FOR_INTERRUPTS();
			open--;
		}
		if (token_is(statement, open - 1, "cast"))
			return type;
	}
	return is_bare && !isdigit((unsigned char) name[0]) ? name : quote_identifier(name);
}

static const char *
number_sql(const char *number)
{
	size_t length = strcspn(number, "ysldb");
	const char *suffix = number + length;
	const char *type = strcmp(suffix, "d") == 0	  ? "float8"
					   : strcmp(suffix, "l") == 0 ? "int8"
												  : NULL;

	return type ? psprintf("CAST(%.*s AS pg_catalog.%s)", (int) length, number, type)
				: pnstrdup(number, length);
}

static const char *
token_sql(const Statement *statement, int index)
{
	switch (statement->tokens[index].kind)
	{
		case TOKEN_WORD:
		case TOKEN_QUOTED_NAME:
			return name_sql(statement, index);
		case TOKEN_STRING:
			return sql_literal(token_value(statement, index));
		case TOKEN_NUMBER:
			return number_sql(token_value(statement, index));
		default:
			if (token_is(statement, index, "<=>"))
				return " IS NOT DISTINCT FROM ";
			/* PostgreSQL would read "!=-1" as an operator "!=-". */
			if (token_is(statement, index, "!="))
				return "<>";
			return token_is(statement, index, "==") ? "=" : token_source(statement, index);
	}
}

/* Only a symbol may touch its neighbour, and a string never does, or it could gain a prefix. */
static bool
needs_space(const Token *previous, const Token *token)
{
	return previous->end != token->start || token->kind == TOKEN_STRING ||
		   (previous->kind != TOKEN_SYMBOL && token->kind != TOKEN_SYMBOL);
}

static void
append_tokens(StringInfo sql, const Statement *statement, int first, int end)
{
	for (int index = first; index < end; index++)
	{
		CHECK_FOR_INTERRUPTS();
		if (sql->len > 0 && (index == first ||
							 needs_space(&statement->tokens[index - 1], &statement->tokens[index])))
			appendStringInfoChar(sql, ' ');
		appendStringInfoString(sql, token_sql(statement, index));
	}
}

char *
query_sql(const Statement *statement, QueryText query)
{
	StringInfoData sql;

	initStringInfo(&sql);
	append_tokens(&sql, statement, query.first, query.end);
	return sql.data;
}

/*
 * The columns go into the query itself where they can, since around it they would turn its NULLs
 * and quoted dates into text.
 */
char *
query_sql_with_columns(const Statement *statement, QueryText query, const char *values)
{
	int start = find_word(statement, query.first, WORDS("select", "values"));
	int done = query.first;
	StringInfoData sql;

	if (start == query.end ||
		find_word(statement, query.first, WORDS("union", "intersect", "except")) < query.end)
		return psprintf("SELECT *, %s FROM (%s) source", values, query_sql(statement, query));

	initStringInfo(&sql);
	if (token_is(statement, start, "select"))
	{
		done = find_word(statement, start,
						 WORDS("from", "where", "group", "having", "order", "limit"));
		append_tokens(&sql, statement, query.first, done);
		appendStringInfo(&sql, ", %s", values);
	}
	else
	{
		for (int index = start, depth = 0; index < query.end; index++)
		{
			depth += depth_change(statement, index);
			if (depth != 0 || !token_is(statement, index, ")"))
				continue;
			append_tokens(&sql, statement, done, index);
			appendStringInfo(&sql, ", %s", values);
			done = index;
		}
	}
	append_tokens(&sql, statement, done, query.end);
	return sql.data;
}
