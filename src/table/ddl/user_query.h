/*
 * user_query.h
 *		A statement that a user has passed to one of our functions as text.
 */
#ifndef ACID_HIVE_TABLE_USER_QUERY_H
#define ACID_HIVE_TABLE_USER_QUERY_H

#include "nodes/parsenodes.h"

/* Until user_query_end, an error's position points into "text".  Needs no cleanup on error. */
extern void user_query_begin(ErrorContextCallback *context, const char *text);
extern void user_query_end(const ErrorContextCallback *context);

/* Raises an error unless the text is exactly one statement. */
extern RawStmt *user_query_parse(const char *text);

#endif
