/*
 * statements.h
 *		The translators that the grammar calls.  A partition spec is a List of Pairs.
 */
#ifndef ACID_HIVE_HIVEQL_STATEMENTS_H
#define ACID_HIVE_HIVEQL_STATEMENTS_H

#include "hiveql/translation.h"

/* names.c */
extern char *database_schema(const char *db); /* NULL is the current one */
extern char *default_schema(void);
extern const char *table_sql(TableName table);
extern const char *table_regclass(TableName table);
extern Oid table_relid(TableName table); /* an error if there is none */
extern void translate_use(Translation *translation, const char *db);
extern void hiveql_init(void);

/* query.c */
/* Turns WITH ... INSERT ... SELECT into INSERT ... WITH ... SELECT, which the grammar takes. */
extern const Statement *move_with_clause_into_query(const Statement *statement);
extern char *query_sql(const Statement *statement, QueryText query);
/* The same query with these further columns; "values" is a list of expressions. */
extern char *query_sql_with_columns(const Statement *statement, QueryText query,
									const char *values);

/* types.c: each returns SQL */
#define MAX_TYPE_NESTING 30

extern const char *scalar_type(const char *name); /* NULL if Hive has none of this name */
extern const char *sized_type(const char *name, const char *size, const char *scale);
extern const char *array_type(const char *element);
extern const char *struct_type(Translation *translation, TableName table, List *fields);

/* partition_spec.c */
extern List *partition_columns(Oid relid);
/* As "k1=v1/k2=v2" in the table's order, or NULL unless its values are those of the first keys. */
extern const char *spec_name(Oid relid, List *spec);
extern const char *require_spec_name(Oid relid, List *spec);
/* The same with its values as they are stored, so that 01 is 1; NULL if it gives none. */
extern const char *stored_spec_name(TableName table, List *spec);
/* A FROM item with the column "partition" and one for each key, for the matching partitions. */
extern const char *matching_partitions(TableName table, List *spec);

/* create_table.c */
typedef struct TableDefinition
{
	TableName name;
	bool is_temporary;
	bool is_transactional;
	bool is_external;
	bool if_not_exists;
	List *columns;
	const char *comment;
	List *partitioned_by; /* Columns */
	List *clustered_by;
	const char *buckets;
	bool is_sorted;
	const char *format;
	bool has_location;
	List *properties;
	TableName like;
	QueryText query;
} TableDefinition;

extern void translate_create_table(Translation *translation, const TableDefinition *table);
extern void add_column_comments(Translation *translation, TableName table, List *columns);
extern List *column_definitions(List *columns);
extern const char *file_format(const char *name);

/* alter_table.c */
extern void translate_rename(Translation *translation, TableName table, TableName new_name);
extern void translate_add_columns(Translation *translation, TableName table, List *columns);
extern void translate_change_column(Translation *translation, TableName table, const char *old_name,
									Column *column);
extern void translate_set_properties(Translation *translation, TableName table, List *properties);
extern void translate_add_partitions(Translation *translation, TableName table, List *specs,
									 bool if_not_exists);
extern void translate_erase_partitions(Translation *translation, const char *function,
									   TableName table, List *specs, bool if_exists);
extern void translate_compact(Translation *translation, TableName table, List *spec,
							  const char *type, bool waits);

/* insert.c */
typedef struct Insert
{
	TableName table;
	List *spec;
	List *columns;
	bool overwrites;
	bool if_not_exists;
	QueryText query;
} Insert;

extern void translate_insert(Translation *translation, const Insert *insert);
extern void translate_passed_on(Translation *translation, int first);

/* resource_plan.c: an option is a Pair of a function's parameter and its argument as SQL */
extern Pair *plan_option(const char *parameter, const char *value);
extern List *add_plan_option(List *options, Pair *option);
/* "plan" is the first argument, or NULL if the function takes none. */
extern void translate_plan_call(Translation *translation, const char *function, const char *plan,
								List *options);
extern void translate_create_pool(Translation *translation, const char *plan, List *options);
extern const char *trigger_expression(const char *counter, const char *limit);

/* show.c */
typedef struct CompactionFilter
{
	TableName table; /* either part may be NULL */
	List *spec;
	const char *id;
	const char *pool;
	const char *type;
	const char *state;
	List *order; /* SQL */
	const char *limit;
} CompactionFilter;

extern void translate_describe(Translation *translation, TableName table, bool formatted,
							   List *spec, const char *column);
extern void translate_show_properties(Translation *translation, TableName table, const char *key);
extern void translate_show_partitions(Translation *translation, TableName table, List *spec,
									  QueryText clauses);
extern void translate_show_locks(Translation *translation, TableName table, List *spec);
extern void translate_show_compactions(Translation *translation, const CompactionFilter *filter);
extern const char *compaction_sort_key(const char *column, bool descending);
extern void translate_explain_locks(Translation *translation);

#endif
