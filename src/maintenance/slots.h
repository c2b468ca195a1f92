/*
 * slots.h
 *		What each worker is doing, in shared memory.  The agenda's lock covers it.
 */
#ifndef ACID_HIVE_MAINTENANCE_SLOTS_H
#define ACID_HIVE_MAINTENANCE_SLOTS_H

#include "storage/condition_variable.h"

#include "common/agenda.h"
#include "maintenance/settings.h"

/* Initiators, cleaners and reapers together, in all databases. */
#define MAX_HOUSEKEEPERS 2
#define WORKER_SLOTS (MAX_COMPACTORS + MAX_HOUSEKEEPERS)

typedef enum CompactionPhase
{
	PHASE_PLANNING,
	PHASE_READING_DELETES,
	PHASE_MERGING_ROWS,
	PHASE_MERGING_DELETES,
	PHASE_SYNCING,
	PHASE_PUBLISHING
} CompactionPhase;

/* Rows and bytes are those of the input. */
typedef struct CompactionProgress
{
	CompactionPhase phase;
	int partitions_total;
	int partitions_done;
	int64 rows_total;
	int64 rows_done;
	int64 bytes_total;
	int64 bytes_done;
} CompactionProgress;

typedef struct WorkerSlot
{
	/* Set by the launcher */
	bool in_use;
	uint64 generation; /* tells a late worker that the slot is no longer its own */
	Oid database;
	Duty duty;
	bool everything;
	TimestampTz launched_at;

	/* Set by the worker */
	int pid;
	Oid extension;		 /* which its transactions lock */
	Oid relid;			 /* likewise, while it is compacting */
	int64 compaction_id; /* from before that is "working" until after it no longer is */
	bool large;
	TimestampTz progressed_at;
	CompactionProgress progress;
} WorkerSlot;

typedef struct WorkerSlots
{
	int launcher_pid;
	bool out_of_processes; /* the launcher's last attempt met max_worker_processes */
	ConditionVariable compaction_ended;
	WorkerSlot slots[WORKER_SLOTS];
} WorkerSlots;

extern WorkerSlots *workers;

/* NULL in any process but a worker. */
extern WorkerSlot *my_slot;

extern void slots_init(void);

/* "initiator" and so on */
extern const char *duty_name(Duty duty);

/* When the launcher may serve the request, or 0 if nothing is requested. */
extern TimestampTz duty_due_at(const DutyRequest *request, Duty duty);

/* The caller of these three holds the lock; exclusively, for the last. */
extern int count_workers(bool compactors);
extern bool duty_is_running(Oid database, Duty duty);
/* Unless the worker finished, its duty is requested again, after a pause that grows. */
extern void slot_release(WorkerSlot *slot, bool finished);

extern bool compaction_is_large(int64 bytes);
extern bool large_compaction_can_start(void);

/* False if it is large and would take the last compactor. */
extern bool slot_begin_compaction(int64 id, Oid relid, const CompactionProgress *progress);
extern void slot_report_progress(const CompactionProgress *progress);
/* After this no cancel that was meant for the compaction can arrive. */
extern void slot_leave_table(void);
extern void slot_end_compaction(void);

/* These concern the current database. */
extern bool compaction_is_running(int64 id);
extern void cancel_compactor(int64 id);

/* Terminates a database's workers, and waits a few seconds at most for them to go. */
extern void evict_workers(Oid database);

#endif
