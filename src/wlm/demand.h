/*
 * demand.h
 *		How far a plan governs a statement.
 */
#ifndef ACID_HIVE_WLM_DEMAND_H
#define ACID_HIVE_WLM_DEMAND_H

#include "nodes/plannodes.h"

/* Each includes those before it. */
typedef enum Demand
{
	DEMAND_NOTHING,	 /* it uses only catalogs, or our own functions and views */
	DEMAND_TRIGGERS, /* it is taking its locks */
	DEMAND_CPU,		 /* it computes without a user's table */
	DEMAND_SLOT
} Demand;

/* Only for use while a plan is active. */
extern Demand demand_of_query(const PlannedStmt *planned);
extern Demand demand_of_utility(const Node *statement);

/* Might ExecutorStart wait for Hive's locks or another server, or run functions to prune by? */
extern bool start_may_wait(const PlannedStmt *planned);

/* False for DDL and maintenance, which are left alone with all the queries that they run. */
extern bool is_governed_utility(const Node *statement);

#endif
