/*
 * mapping.c
 *		Chooses a pool by Hive's rules, and remembers the choice.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_auth_members.h"
#include "catalog/pg_collation.h"
#include "miscadmin.h"
#include "utils/catcache.h"
#include "utils/formatting.h"
#include "utils/guc.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "wlm/activation.h"
#include "wlm/mapping.h"
#include "wlm/pools.h"

/* A choice, and all that it depends on. */
typedef struct Choice
{
	Pool *pool;
	uint64 plan_reading;
	uint64 role_changes;
	Oid role;
	char *application;
	char *requested_pool;
} Choice;

static MemoryContext choice_context = NULL;
static Choice choice;
static uint64 role_changes = 0;

static void
note_role_change(Datum unused, int cache_id, uint32 hash)
{
	role_changes++;
}

static char *
lower_case(const char *name)
{
	return str_tolower(name, strlen(name), DEFAULT_COLLATION_OID);
}

static const Mapping *
find_mapping(const ResourcePlan *plan, EntityType type, const char *name)
{
	ListCell *cell;

	if (name == NULL)
		return NULL;
	name = lower_case(name);
	foreach(cell, plan->mappings)
	{
		const Mapping *mapping = lfirst(cell);

		if (mapping->type == type && strcmp(mapping->name, name) == 0)
			return mapping;
	}
	return NULL;
}

/* The role itself and all that it is a member of, the nearest first. */
static List *
groups_of(Oid role)
{
	List *groups = list_make1_oid(role);

	for (int i = 0; i < list_length(groups); i++)
	{
		CatCList *grants =
			SearchSysCacheList1(AUTHMEMMEMROLE, ObjectIdGetDatum(list_nth_oid(groups, i)));

		for (int j = 0; j < grants->n_members; j++)
			groups = list_append_unique_oid(
				groups, ((Form_pg_auth_members) GETSTRUCT(&grants->members[j]->tuple))->roleid);
		ReleaseSysCacheList(grants);
	}
	return groups;
}

static PoolKey
apply_mappings(const ResourcePlan *plan, Oid role)
{
	PoolKey wanted = pool_key(lower_case(requested_pool));
	const Mapping *best = find_mapping(plan, ENTITY_USER, GetUserNameFromId(role, true));
	bool may_have_wanted = best != NULL && best->pool == wanted;
	List *groups = groups_of(role);
	ListCell *cell;

	if (best == NULL)
		best = find_mapping(plan, ENTITY_APPLICATION, application_name);
	foreach(cell, groups)
	{
		const Mapping *group =
			find_mapping(plan, ENTITY_GROUP, GetUserNameFromId(lfirst_oid(cell), true));

		if (group == NULL)
			continue;
		may_have_wanted |= group->pool == wanted;
		if (best == NULL || group->ordering < best->ordering)
			best = group;
	}
	if (wanted != UNMANAGED_KEY && may_have_wanted)
		return wanted;
	return best != NULL ? best->pool : plan->default_pool;
}

/* Leaves the choice without a pool if the plan has changed meanwhile. */
static void
choose_again(const ResourcePlan *plan, Oid role)
{
	MemoryContext caller_context;
	Governor *governor;
	PoolKey key;

	if (choice_context == NULL)
		choice_context =
			AllocSetContextCreate(TopMemoryContext, "pool choice", ALLOCSET_SMALL_SIZES);
	choice = (Choice){.plan_reading = plan_readings, .role_changes = role_changes, .role = role};
	MemoryContextReset(choice_context);
	caller_context = MemoryContextSwitchTo(choice_context);
	choice.application = pstrdup(application_name);
	choice.requested_pool = pstrdup(requested_pool);
	key = apply_mappings(plan, role);
	MemoryContextSwitchTo(caller_context);

	LWLockAcquire(workload->lock, LW_SHARED);
	if (plan_is_current() && (governor = find_governor(MyDatabaseId)) != NULL &&
		(choice.pool = find_pool(governor, key)) == NULL)
		choice.pool = find_pool(governor, UNMANAGED_KEY);
	LWLockRelease(workload->lock);
}

Pool *
choose_pool(void)
{
	Oid role = GetOuterUserId();
	const ResourcePlan *plan;

	while ((plan = active_plan()) != NULL)
	{
		if (choice.pool != NULL && choice.plan_reading == plan_readings &&
			choice.role_changes == role_changes && choice.role == role &&
			strcmp(choice.application, application_name) == 0 &&
			strcmp(choice.requested_pool, requested_pool) == 0)
			return choice.pool;
		CHECK_FOR_INTERRUPTS();
		choose_again(plan, role);
	}
	return NULL;
}

void
mapping_init(void)
{
	CacheRegisterSyscacheCallback(AUTHOID, note_role_change, (Datum) 0);
	CacheRegisterSyscacheCallback(AUTHMEMROLEMEM, note_role_change, (Datum) 0);
}
