/*
 * statement.h
 *		Follows each statement through PostgreSQL's hooks.
 */
#ifndef ACID_HIVE_WLM_STATEMENT_H
#define ACID_HIVE_WLM_STATEMENT_H

/* Call it after the tables' init functions, so that triggers cover the wait for Hive's locks. */
extern void wlm_init(void);

#endif
