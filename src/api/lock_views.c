/*
 * lock_views.c
 *		The functions behind the views of locks and transactions.  On a standby they are empty.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "common/compat.h"
#include "lock/events.h"
#include "lock/listing.h"
#include "lock/memory.h"
#include "lock/names.h"
#include "lock/privilege.h"
#include "lock/queue.h"
#include "lock/space.h"
#include "lock/statement.h"

#define MAX_COLUMNS 32

/* Builds a function's result, column by column. */
typedef struct Rows
{
	ReturnSetInfo *result;
	MemoryContext row_context;
	MemoryContext caller_context;
	int column;
	Datum values[MAX_COLUMNS];
	bool nulls[MAX_COLUMNS];
} Rows;

static Rows *
begin_rows(FunctionCallInfo fcinfo)
{
	Rows *rows = palloc0(sizeof(Rows));

	InitMaterializedSRF(fcinfo, 0);
	rows->result = (ReturnSetInfo *) fcinfo->resultinfo;
	rows->row_context = AllocSetContextCreate(CurrentMemoryContext, "row", ALLOCSET_DEFAULT_SIZES);
	return rows;
}

static void
begin_row(Rows *rows)
{
	CHECK_FOR_INTERRUPTS();
	rows->column = 0;
	rows->caller_context = MemoryContextSwitchTo(rows->row_context);
}

static void
end_row(Rows *rows)
{
	if (rows->column != rows->result->setDesc->natts)
		elog(ERROR, "the library of acid_hive does not match its SQL definitions");
	tuplestore_putvalues(rows->result->setResult, rows->result->setDesc, rows->values, rows->nulls);
	MemoryContextSwitchTo(rows->caller_context);
	MemoryContextReset(rows->row_context);
}

static void
put(Rows *rows, Datum value, bool is_null)
{
	rows->values[rows->column] = value;
	rows->nulls[rows->column++] = is_null;
}

static void
put_text(Rows *rows, const char *text)
{
	bool is_null = text == NULL || text[0] == '\0';

	put(rows, is_null ? (Datum) 0 : CStringGetTextDatum(text), is_null);
}

static void
put_id(Rows *rows, int64 id)
{
	put(rows, Int64GetDatum(id), id == 0);
}

static void
put_count(Rows *rows, int64 count)
{
	put(rows, Int64GetDatum(count), false);
}

static void
put_time(Rows *rows, TimestampTz time)
{
	put(rows, TimestampTzGetDatum(time), time == 0 || time == DT_NOEND);
}

static void
put_client(Rows *rows, const Client *client)
{
	bool may_see = may_see_client(client->role);

	put_text(rows, client->username);
	put_text(rows, may_see ? client->hostname : NULL);
	put_text(rows, may_see ? client->agent_info : NULL);
	put(rows, Int32GetDatum(client->pid), !may_see);
}

/* The list is sorted, and may have repeats. */
static void
put_id_array(Rows *rows, List *ids)
{
	Datum *elements = palloc(sizeof(Datum) * list_length(ids));
	int count = 0;
	ListCell *cell;

	foreach(cell, ids)
	{
		int64 id = *(int64 *) lfirst(cell);

		if (count == 0 || DatumGetInt64(elements[count - 1]) != id)
			elements[count++] = Int64GetDatum(id);
	}
	put(rows,
		PointerGetDatum(construct_array(elements, count, INT8OID, sizeof(int64), FLOAT8PASSBYVAL,
										TYPALIGN_DOUBLE)),
		false);
}

static const char *
shown_partition(const ListedLock *lock, const LockTarget *target)
{
	if (target->partition == NULL ||
		may_see_locked_partition(target->db, target->table, lock->client.role, lock->for_statement))
		return target->partition;
	return HIDDEN_PARTITION;
}

static void
put_component(Rows *rows, const ListedLock *lock, int index)
{
	const ListedComponent *component = &lock->components[index];

	begin_row(rows);
	put_id(rows, lock->id);
	put(rows, Int32GetDatum(index + 1), false);
	put_text(rows, component->target.db);
	put_text(rows, component->target.table);
	put_text(rows, shown_partition(lock, &component->target));
	put_text(rows, lock->state);
	put_id_array(rows, component->blockers);
	put_text(rows, lock_type_name(component->target.type));
	put_id(rows, lock->txn_id);
	put_text(rows, scope_name(lock->scope));
	put_time(rows, lock->last_heartbeat);
	put_time(rows, lock->acquired_at);
	put_time(rows, lock->deadline);
	put_client(rows, &lock->client);
	put_text(rows, operation_name(component->target.operation));
	put_time(rows, lock->requested_at);
	put_id(rows, component->first_blocker);
	put(rows, Int32GetDatum(component->first_blocker_component), component->first_blocker == 0);
	put_id(rows, lock->root_blocker);
	put(rows, BoolGetDatum(lock->fenced), false);
	put_text(rows, end_reason_name(lock->end));
	end_row(rows);
}

PG_FUNCTION_INFO_V1(acid_hive_list_locks);

Datum
acid_hive_list_locks(PG_FUNCTION_ARGS)
{
	Rows *rows = begin_rows(fcinfo);
	List *locks = RecoveryInProgress() ? NIL : list_locks();
	ListCell *cell;

	foreach(cell, locks)
	{
		const ListedLock *lock = lfirst(cell);

		for (int i = 0; i < lock->count; i++)
			put_component(rows, lock, i);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(acid_hive_list_transactions);

Datum
acid_hive_list_transactions(PG_FUNCTION_ARGS)
{
	Rows *rows = begin_rows(fcinfo);
	List *txns = RecoveryInProgress() ? NIL : list_txns();
	ListCell *cell;

	foreach(cell, txns)
	{
		const ListedTxn *txn = lfirst(cell);

		begin_row(rows);
		put_id(rows, txn->id);
		put_text(rows, txn->end == END_NONE ? "OPEN" : "ABORTED");
		put_time(rows, txn->started_at);
		put_time(rows, txn->last_heartbeat);
		put_time(rows, txn->deadline);
		put_client(rows, &txn->client);
		put(rows, BoolGetDatum(txn->committing), false);
		put_text(rows, end_reason_name(txn->end));
		end_row(rows);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(acid_hive_list_lock_matrix);

Datum
acid_hive_list_lock_matrix(PG_FUNCTION_ARGS)
{
	Rows *rows = begin_rows(fcinfo);

	for (int held = 0; held < LOCK_TYPES; held++)
	{
		for (int requested = 0; requested < LOCK_TYPES; requested++)
		{
			begin_row(rows);
			put_text(rows, lock_type_name(held));
			put_text(rows, lock_type_name(requested));
			put(rows, BoolGetDatum(!lock_types_conflict(held, requested)), false);
			end_row(rows);
		}
	}
	return (Datum) 0;
}

static const char *
shown_object(const LockEvent *event)
{
	if (event->partition_offset == 0 ||
		may_see_locked_partition(event->db, event->table, event->role, event->for_statement))
		return event->object;
	return psprintf("%.*s" HIDDEN_PARTITION, event->partition_offset, event->object);
}

PG_FUNCTION_INFO_V1(acid_hive_list_lock_events);

Datum
acid_hive_list_lock_events(PG_FUNCTION_ARGS)
{
	Rows *rows = begin_rows(fcinfo);
	List *events;
	ListCell *cell;

	if (RecoveryInProgress())
		return (Datum) 0;
	space_enter(ACCESS_MEMORY);
	events = list_events();
	space_leave_durably();
	foreach(cell, events)
	{
		const LockEvent *event = lfirst(cell);
		Client client = {event->role, event->pid, event->username, event->hostname,
						 event->agent_info};

		begin_row(rows);
		put_time(rows, event->at);
		put_text(rows, end_reason_name(event->kind));
		put_id(rows, event->lock_id);
		put_id(rows, event->txn_id);
		put_text(rows, shown_object(event));
		put_client(rows, &client);
		put_text(rows, event->actor);
		put_text(rows, event->reason);
		end_row(rows);
	}
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(acid_hive_list_lock_stats);

Datum
acid_hive_list_lock_stats(PG_FUNCTION_ARGS)
{
	Rows *rows = begin_rows(fcinfo);
	const LockCounters *counters;

	if (RecoveryInProgress())
		return (Datum) 0;
	begin_row(rows);
	space_enter(ACCESS_MEMORY);
	counters = &lock_space->counters;
	put_count(rows, counters->held);
	put_count(rows, counters->waiting);
	put_count(rows, counters->open_txns);
	put_count(rows, counters->requests);
	put_count(rows, counters->grants);
	put_count(rows, counters->waits);
	put(rows, Float8GetDatum((double) counters->wait_usecs / 1000), false);
	put_count(rows, counters->expiries);
	put_count(rows, counters->cancels);
	put_count(rows, counters->deadlocks);
	put_count(rows, counters->conflicts);
	put_count(rows, counters->refusals);
	put_count(rows, counters->commits);
	put_count(rows, counters->aborts);
	put_count(rows, (int64) lock_memory_used());
	put_count(rows, (int64) lock_memory_used_by(GetUserId()));
	put_count(rows, (int64) lock_memory_limit());
	put_time(rows, lock_space->loaded_at);
	space_leave();
	end_row(rows);
	return (Datum) 0;
}
