/*
 * wlm.c
 *		The SQL functions behind the views of workload management.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "fmgr.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "lock/privilege.h"
#include "wlm/activation.h"
#include "wlm/pools.h"

#define MAX_COLUMNS 20

PG_FUNCTION_INFO_V1(acid_hive_reload_resource_plan);
PG_FUNCTION_INFO_V1(acid_hive_governed_queries);
PG_FUNCTION_INFO_V1(acid_hive_pool_states);
PG_FUNCTION_INFO_V1(acid_hive_trigger_events);

typedef struct Row
{
	int count;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
} Row;

static void
add_if(Row *row, bool is_present, Datum value)
{
	row->nulls[row->count] = !is_present;
	row->values[row->count++] = value;
}

static void
add_count(Row *row, int64 value)
{
	add_if(row, true, Int64GetDatum(value));
}

static void
add_int(Row *row, int value)
{
	add_if(row, true, Int32GetDatum(value));
}

/* The empty string and the time 0 are shown as null. */
static void
add_text(Row *row, const char *value)
{
	add_if(row, value[0] != '\0', CStringGetTextDatum(value));
}

static void
add_time(Row *row, TimestampTz value)
{
	add_if(row, value != 0, TimestampTzGetDatum(value));
}

static void
add_duration(Row *row, int64 microseconds)
{
	Interval *span = palloc0(sizeof(Interval));

	span->time = microseconds;
	add_if(row, true, IntervalPGetDatum(span));
}

static List *
keep_row(List *rows, const Row *row)
{
	return lappend(rows, memcpy(palloc(sizeof(Row)), row, sizeof(Row)));
}

/* Apart from making them, since a tuplestore may write to disk and the lock must not wait. */
static Datum
return_rows(FunctionCallInfo fcinfo, List *rows)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach(cell, rows)
	{
		Row *row = lfirst(cell);

		Assert(row->count == result->setDesc->natts);
		tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
	}
	return (Datum) 0;
}

Datum
acid_hive_reload_resource_plan(PG_FUNCTION_ARGS)
{
	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, (errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
						errmsg("reload_resource_plan must be called as a trigger")));
	note_plan_change();
	return PointerGetDatum(NULL);
}

static List *
add_query(List *rows, const GovernedQuery *query, TimestampTz now)
{
	bool runs = query->state == QUERY_RUNNING;
	Row row = {0};

	add_int(&row, query->proc->pid);
	add_text(&row, query->pool ? query->pool->rules.path : "");
	add_text(&row, runs ? "RUNNING" : "QUEUED");
	add_if(&row, true, ObjectIdGetDatum(query->role));
	add_if(&row, true, BoolGetDatum(query->has_slot && is_managed(query->pool)));
	add_text(&row, query->moving_to ? query->moving_to->rules.path : "");
	add_time(&row, query->submitted_at);
	add_time(&row, query->queued_at);
	add_time(&row, runs ? query->started_at : 0);
	add_duration(&row, now - query->submitted_at);
	add_duration(&row, runs ? query->wait_us : now - query->queued_at);
	add_duration(&row, runs ? now - query->started_at : 0);
	add_duration(&row, query->counters[COUNTER_CPU_TIME] * 1000);
	add_count(&row, query->counters[COUNTER_BYTES_READ]);
	add_count(&row, query->counters[COUNTER_TEMP_BYTES]);
	return keep_row(rows, &row);
}

Datum
acid_hive_governed_queries(PG_FUNCTION_ARGS)
{
	List *rows = NIL;
	TimestampTz now;

	LWLockAcquire(workload->lock, LW_SHARED);
	now = GetCurrentTimestamp();
	for (int i = 0; i < MaxBackends; i++)
	{
		const GovernedQuery *query = &workload->queries[i];

		if ((query->state == QUERY_RUNNING || query->state == QUERY_QUEUED ||
			 query->state == QUERY_REMAPPING) &&
			query->proc->databaseId == MyDatabaseId)
			rows = add_query(rows, query, now);
	}
	LWLockRelease(workload->lock);
	return return_rows(fcinfo, rows);
}

static List *
add_pool(List *rows, Pool *pool)
{
	const PoolStatistics *statistics = &pool->statistics;
	Row row = {0};

	add_text(&row, pool->governor->plan);
	add_text(&row, pool->rules.path);
	add_if(&row, is_managed(pool), Float8GetDatum(pool->rules.share));
	add_if(&row, is_managed(pool), Int32GetDatum(pool->rules.slots));
	add_int(&row, pool->running);
	add_int(&row, pool->queued);
	add_count(&row, statistics->admitted);
	add_count(&row, statistics->waited);
	add_duration(&row, statistics->wait_us);
	add_duration(&row, statistics->longest_wait_us);
	add_count(&row, statistics->timeouts);
	add_count(&row, statistics->rejections);
	add_count(&row, statistics->moves_in);
	add_count(&row, statistics->moves_out);
	add_count(&row, statistics->kills);
	add_duration(&row, (int64) pg_atomic_read_u64(&pool->cpu_us));
	add_time(&row, statistics->since);
	return keep_row(rows, &row);
}

Datum
acid_hive_pool_states(PG_FUNCTION_ARGS)
{
	List *rows = NIL;
	Governor *governor;

	(void) active_plan();
	LWLockAcquire(workload->lock, LW_SHARED);
	governor = find_governor(MyDatabaseId);
	for (int i = 0; governor != NULL && i < governor->pool_places; i++)
		if (governor->pools[i].governor != NULL)
			rows = add_pool(rows, &governor->pools[i]);
	LWLockRelease(workload->lock);
	return return_rows(fcinfo, rows);
}

static List *
add_event(List *rows, const Firing *event)
{
	Row row = {0};

	add_time(&row, event->fired_at);
	add_int(&row, event->pid);
	add_if(&row, true, ObjectIdGetDatum(event->role));
	add_text(&row, event->plan);
	add_text(&row, event->pool);
	add_text(&row, event->trigger.name);
	add_text(&row, action_names[event->trigger.action]);
	add_text(&row, event->target);
	add_text(&row, counter_names[event->trigger.counter]);
	add_count(&row, event->trigger.threshold);
	add_count(&row, event->value);
	add_text(&row, may_see_client(event->role) ? event->query : "");
	return keep_row(rows, &row);
}

Datum
acid_hive_trigger_events(PG_FUNCTION_ARGS)
{
	Firing *events = palloc(sizeof(workload->events));
	List *rows = NIL;
	uint64 count;

	LWLockAcquire(workload->lock, LW_SHARED);
	count = workload->event_count;
	memcpy(events, workload->events, Min(count, MAX_EVENTS) * sizeof(Firing));
	LWLockRelease(workload->lock);

	for (uint64 i = count - Min(count, MAX_EVENTS); i < count; i++)
		if (events[i % MAX_EVENTS].database == MyDatabaseId)
			rows = add_event(rows, &events[i % MAX_EVENTS]);
	return return_rows(fcinfo, rows);
}
