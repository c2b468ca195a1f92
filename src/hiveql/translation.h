/*
 * translation.h
 *		One of Hive's statements as the SQL that carries it out, and the pieces that it is made
 *from.
 */
#ifndef ACID_HIVE_HIVEQL_TRANSLATION_H
#define ACID_HIVE_HIVEQL_TRANSLATION_H

#include "nodes/pg_list.h"

#include "hiveql/token.h"

/* What is printed for a step */
typedef enum StepOutput
{
	OUTPUT_NOTHING,
	OUTPUT_RESULT,	 /* a table of its rows, or how many it affected */
	OUTPUT_COUNT,	 /* its one value, as a number of rows affected */
	OUTPUT_MESSAGES, /* each value that is not null, as a line */
	OUTPUT_ID		 /* nothing; its one value, a bigint, is $1 of the later steps */
} StepOutput;

typedef struct Step
{
	const char *sql;
	StepOutput output;
	bool commits_first;
} Step;

typedef struct Translation
{
	const Statement *statement;
	List *steps;
	const char *locking_sql; /* what EXPLAIN LOCKS explains; NULL if nothing locks */
} Translation;

/* The statement's tokens from "first" to its end, which PostgreSQL is to parse. */
typedef struct QueryText
{
	int first;
	int end;
} QueryText;

typedef struct TableName
{
	const char *db; /* may be NULL */
	const char *name;
} TableName;

/* A property, a setting, or a term of a partition spec. */
typedef struct Pair
{
	const char *key;
	const char *value;		/* NULL if none was given */
	const char *comparison; /* in a partition spec */
} Pair;

typedef struct Column
{
	const char *name;
	const char *type; /* SQL, with its constraints; may be NULL in PARTITIONED BY */
	const char *comment;
} Column;

extern Translation *translate_statement(const Statement *statement);

extern Step *add_step(Translation *translation, StepOutput output, const char *format, ...)
	pg_attribute_printf(3, 4);
/* Marks the step last added as the one that takes the statement's locks. */
extern void mark_locking(Translation *translation);

extern Pair *make_pair(const char *key, const char *comparison, const char *value);
extern const Pair *find_pair(List *pairs, const char *key);

/* NULL gives NULL. */
extern const char *sql_literal(const char *value);
extern const char *sql_boolean(bool value);
extern const char *join_strings(List *strings, const char *separator);
extern const char *identifier_list(List *names);
extern const char *text_array(List *strings);
extern const char *jsonb_literal(List *pairs);

/* Raises 0A000. */
extern _Noreturn void refuse(const char *message, const char *hint);
extern void note_ignored(const char *clause);

#endif
