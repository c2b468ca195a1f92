/*
 * scheduler.c
 *		Divides the cores and the parallel workers among a database's pools.
 *
 * While more processes want a core than there are cores, each core goes for one tick to the pool
 * that has had the least CPU time for its share, and the processes left over are asked to pause.
 * No core is left idle, and only time really used is charged, so the ratio holds even when other
 * programs take part of the machine or a process cannot pause at once.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "wlm/scheduler.h"
#include "wlm/state.h"
#include "wlm/ticker.h"

/* A fraction of 0 still makes progress, since its queries hold locks. */
#define SMALLEST_SHARE 0.01

/* A pause that is not renewed ends by itself. */
#define PAUSE_US (3 * TICK_US)

/* How much CPU time a pool can save up, and how much it can come to owe. */
#define LARGEST_CREDIT_US (5 * TICK_US)
#define LARGEST_DEBT_US (100 * TICK_US)

static double
weight(const Pool *pool)
{
	return Max(pool->rules.share, SMALLEST_SHARE);
}

static void
resume(GovernedQuery *process)
{
	if (process->pause_until == 0)
		return;
	process->pause_until = 0;
	if (process->pausing)
		SetLatch(&process->proc->procLatch);
}

/* Lists, in each pool, the processes that want a core.  Returns whether some must go without. */
static bool
gather_candidates(Governor *governor)
{
	int processes = 0;
	int pools = 0;
	bool any_fifo = false;

	for (int i = 0; i < governor->pool_places; i++)
	{
		governor->pools[i].candidates = NULL;
		governor->pools[i].cores = 0;
	}
	for (int i = 0; i < MaxBackends; i++)
	{
		GovernedQuery *process = &workload->queries[i];
		Pool *pool = process->leader->pool;

		if ((process->state != QUERY_RUNNING && process->state != QUERY_HELPING) ||
			!is_managed(pool) || pool->governor != governor)
			continue;
		if (!process->pausing && process->proc->wait_event_info != 0)
		{
			resume(process);
			continue;
		}
		processes++;
		pools += pool->candidates == NULL;
		any_fifo |= pool->rules.fifo;
		process->next_candidate = pool->candidates;
		pool->candidates = process;
	}
	return processes > cpu_cores() && (pools > 1 || any_fifo);
}

static void
charge_pools(Governor *governor, bool contended)
{
	for (int i = 0; i < governor->pool_places; i++)
	{
		Pool *pool = &governor->pools[i];
		uint64 used = pg_atomic_read_u64(&pool->cpu_us);

		if (contended)
			pool->virtual_us += (double) (used - pool->charged_us) / weight(pool);
		pool->charged_us = used;
	}
}

/* Where the pool will stand once it has used the cores that it has been given. */
static double
projected_us(const Pool *pool)
{
	return pool->virtual_us + (double) (pool->cores * TICK_US) / weight(pool);
}

/* Among those that have a candidate left, of which there must be one. */
static Pool *
most_deserving_pool(Governor *governor)
{
	Pool *best = NULL;

	for (int i = 0; i < governor->pool_places; i++)
	{
		Pool *pool = &governor->pools[i];

		if (pool->candidates != NULL && (best == NULL || projected_us(pool) < projected_us(best)))
			best = pool;
	}
	if (best == NULL)
		pg_unreachable();
	return best;
}

/* Under fifo the oldest query goes first.  Otherwise queries take turns, as do their processes. */
static bool
goes_before(const GovernedQuery *one, const GovernedQuery *other, bool fifo)
{
	if (one->leader == other->leader)
		return one->process_turn < other->process_turn;
	if (fifo)
		return one->leader->started_at < other->leader->started_at;
	return one->leader->query_turn < other->leader->query_turn;
}

static void
give_core(Pool *pool)
{
	GovernedQuery **best = &pool->candidates;
	GovernedQuery *process;

	for (GovernedQuery **link = best; *link != NULL; link = &(*link)->next_candidate)
		if (goes_before(*link, *best, pool->rules.fifo))
			best = link;
	process = *best;
	*best = process->next_candidate;
	process->process_turn = process->leader->query_turn = ++workload->turns;
	pool->cores++;
	resume(process);
}

/* Counts from a pool that is being held back, so that an idle pool gains no lasting claim. */
static void
limit_balances(Governor *governor, const Pool *held_back)
{
	double origin = held_back->virtual_us;
	double credit = LARGEST_CREDIT_US / weight(held_back);

	for (int i = 0; i < governor->pool_places; i++)
	{
		Pool *pool = &governor->pools[i];

		pool->virtual_us =
			fmin(fmax(pool->virtual_us - origin, -credit), LARGEST_DEBT_US / weight(pool));
	}
}

static void
play_round(Governor *governor, TimestampTz now)
{
	bool contended = gather_candidates(governor);

	charge_pools(governor, contended);
	if (contended)
	{
		for (int core = 0; core < cpu_cores(); core++)
			give_core(most_deserving_pool(governor));
		limit_balances(governor, most_deserving_pool(governor));
	}
	for (int i = 0; i < governor->pool_places; i++)
	{
		const Pool *pool = &governor->pools[i];

		/* Within a pool that has every core, the kernel shares them more finely than we can. */
		bool runs_freely = !contended || (pool->cores == cpu_cores() && !pool->rules.fifo);

		for (GovernedQuery *process = pool->candidates; process; process = process->next_candidate)
		{
			if (runs_freely)
				resume(process);
			else
				process->pause_until = now + PAUSE_US;
		}
	}
}

void
schedule_cores(TimestampTz now)
{
	const Pool *pool = my_query->leader->pool;
	Governor *governor = is_managed(pool) ? pool->governor : NULL;
	int64 round = now / TICK_US;

	if (governor == NULL || governor->round == round || !tick_try_lock())
		return;
	if (governor->round != round && governor->database == MyDatabaseId)
	{
		governor->round = round;
		play_round(governor, now);
	}
	LWLockRelease(workload->lock);
}

/* The pool's part of the workers, if the pools that are at work divide them by their shares. */
static int
worker_quota(const Pool *pool)
{
	const Governor *governor = pool->governor;
	double others = 0;

	for (int i = 0; i < governor->pool_places; i++)
	{
		const Pool *other = &governor->pools[i];

		if (other != pool && other->governor != NULL && is_managed(other) &&
			other->running + other->queued > 0)
			others += weight(other);
	}
	if (others == 0)
		return PG_INT32_MAX;
	return (int) rint(Min(max_parallel_workers, max_worker_processes) * weight(pool) /
					  (weight(pool) + others));
}

int
allot_workers(int wanted)
{
	Pool *pool;

	LWLockAcquire(workload->lock, LW_EXCLUSIVE);
	pool = my_query->pool;
	if (is_managed(pool) && wanted > my_query->workers)
	{
		int spare = worker_quota(pool) - pool->workers;
		int added = Min(wanted - my_query->workers, Max(spare, 0));

		pool->workers += added;
		my_query->workers += added;
		wanted = my_query->workers;
	}
	LWLockRelease(workload->lock);
	return wanted;
}
