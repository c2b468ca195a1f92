/*
 * plan.h
 *		The active plan, as read from its tables.
 */
#ifndef ACID_HIVE_WLM_PLAN_H
#define ACID_HIVE_WLM_PLAN_H

#include "nodes/pg_list.h"

#include "wlm/state.h"

typedef enum EntityType
{
	ENTITY_USER,
	ENTITY_GROUP,
	ENTITY_APPLICATION
} EntityType;

typedef struct Mapping
{
	EntityType type;
	char *name;
	PoolKey pool;
	int ordering;
} Mapping;

typedef struct ResourcePlan
{
	char *name;
	uint64 fingerprint; /* of all its rows; never 0 */
	PoolKey default_pool;
	List *pools;	/* of PoolRules, the unmanaged one first */
	List *triggers; /* of PlanTrigger: those that are attached and can fire */
	List *mappings;
	bool too_large;
} ResourcePlan;

/*
 * Reads what has been committed by now, with or without this transaction's own changes.  NULL if
 * no plan is active.  Rows that refer to nothing, as they do during a restore, are harmless.
 */
extern ResourcePlan *read_active_plan(bool with_own_changes);

extern PoolKey pool_key(const char *path);

#endif
