/*
 * parser.c
 *		Feeds a statement's tokens to the grammar.
 *
 * Before each token the grammar is asked what it can take.  That makes a word a keyword only where
 * one fits, lets the rest of a statement go to PostgreSQL, and says what was expected when nothing
 * fits.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "hiveql/parser.h"

#include "hiveql/grammar.gen.h"

#define MAX_GRAMMAR_TOKENS 256
#define MAX_QUOTED_BYTES 40
#define NO_TOKEN (-1)

typedef struct Expected
{
	int tokens[MAX_GRAMMAR_TOKENS];
	int count;
} Expected;

static bool
expects(const Expected *expected, int token)
{
	for (int i = 0; i < expected->count; i++)
		if (expected->tokens[i] == token)
			return true;
	return false;
}

static bool
is_one_of(const Statement *statement, int index, const char *const *words)
{
	while (*words != NULL && !token_is(statement, index, *words))
		words++;
	return *words != NULL;
}

static bool
begins_query(const Statement *statement, int index)
{
	static const char *const words[] = {"select", "values", "with", NULL};

	while (token_is(statement, index, "("))
		index++;
	return is_one_of(statement, index, words);
}

/* Those of Hive's reserved words that a name could be mistaken for. */
static bool
is_reserved(const Statement *statement, int index)
{
	static const char *const words[] = {"table", "all",	   "application", "select", "from",
										"where", "create", "partition",	  NULL};

	return is_one_of(statement, index, words);
}

static int
token_of_kind(const Statement *statement, int index, const Expected *expected)
{
	const char *source;

	switch (statement->tokens[index].kind)
	{
		case TOKEN_END:
			return HQL_END;
		case TOKEN_WORD:
			return is_reserved(statement, index) ? NO_TOKEN : HQL_NAME;
		case TOKEN_QUOTED_NAME:
			return HQL_NAME;
		case TOKEN_STRING:
			return expects(expected, HQL_SETTING_VALUE) ? HQL_SETTING_VALUE : HQL_STRING;
		case TOKEN_NUMBER:
			source = token_source(statement, index);
			return source[strspn(source, "0123456789")] == '\0' ? HQL_INTEGER : HQL_NUMBER;
		case TOKEN_SETTING_KEY:
			return HQL_SETTING_KEY;
		case TOKEN_SETTING_VALUE:
			return HQL_SETTING_VALUE;
		case TOKEN_SYMBOL:
			break;
	}
	return NO_TOKEN;
}

static int
choose_token(const Statement *statement, int index, const Expected *expected)
{
	int token;

	if (expects(expected, HQL_QUERY_TEXT) && begins_query(statement, index))
		return HQL_QUERY_TEXT;
	for (int i = 0; i < expected->count; i++)
		if (expected->tokens[i] > HQL_REST &&
			token_is(statement, index, grammar_token_name(expected->tokens[i])))
			return expected->tokens[i];

	token = token_of_kind(statement, index, expected);
	if (expects(expected, token))
		return token;
	return expects(expected, HQL_REST) && index < statement->count ? HQL_REST : NO_TOKEN;
}

static _Noreturn void
report_unexpected(const Statement *statement, int index, const Expected *expected)
{
	StringInfoData problem;

	initStringInfo(&problem);
	for (int i = 0; i < expected->count; i++)
	{
		const char *name = grammar_token_name(expected->tokens[i]);

		appendStringInfoString(&problem, i == 0					   ? "expected "
										 : i + 1 < expected->count ? ", "
																   : " or ");
		appendStringInfo(&problem, isalpha((unsigned char) name[0]) ? "%s" : "\"%s\"", name);
	}
	if (index == statement->count)
		appendStringInfoString(&problem, ", but the statement ends");
	else
	{
		const char *found = token_source(statement, index);

		appendStringInfo(&problem, ", but found \"%.*s\"",
						 pg_mbcliplen(found, (int) strlen(found), MAX_QUOTED_BYTES), found);
	}
	syntax_error(statement->script, statement->tokens[index].start, problem.data);
}

Translation *
translate_statement(const Statement *statement)
{
	Translation *translation = palloc0_object(Translation);
	Parser parser = {.translation = translation};
	hiveql_pstate *state = hiveql_pstate_new();
	int status = YYPUSH_MORE;

	translation->statement = statement = move_with_clause_into_query(statement);
	while (status == YYPUSH_MORE)
	{
		HIVEQL_STYPE value = {0};
		int index = parser.position;
		Expected expected;
		int token;

		CHECK_FOR_INTERRUPTS();
		expected.count = grammar_expected_tokens(state, expected.tokens, MAX_GRAMMAR_TOKENS);
		token = choose_token(statement, index, &expected);
		if (token == NO_TOKEN)
			report_unexpected(statement, index, &expected);

		if (token == HQL_QUERY_TEXT || token == HQL_REST)
		{
			value.query = (QueryText){index, statement->count};
			parser.position = value.query.end;
		}
		else if (token != HQL_END)
		{
			if (token < HQL_QUERY_TEXT)
				value.text = token_value(statement, index);
			parser.position++;
		}
		status = hiveql_push_parse(state, token, &value, &parser);
	}
	return translation;
}
