/*
 * wakeup.c
 *		Requests for workers, and the tables written since the initiator last looked.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "common/agenda.h"
#include "common/shared_area.h"

#define AGENDA_NAME "acid_hive agenda"

/* The notes are a set-associative cache, in which only those already taken can be evicted. */
#define NOTE_SETS 512
#define NOTES_PER_SET 8
#define NOTE_COUNT (NOTE_SETS * NOTES_PER_SET)

typedef struct TableNote
{
	Oid database;
	Oid relid;
	bool pending;
	int64 directories;
	int64 bytes;
	int64 allowed_directories;
	int64 allowed_bytes;
} TableNote;

typedef struct SharedState
{
	Agenda agenda;
	TableNote notes[NOTE_COUNT];
} SharedState;

Agenda *agenda = NULL;
static TableNote *notes = NULL;

/* Where this process last found its own database.  The entry may have been reused since. */
static DatabaseAgenda *my_entry = NULL;

static Size
agenda_size(void)
{
	return sizeof(SharedState);
}

static void
format_agenda(void *memory, LWLock *lock)
{
	SharedState *state = memset(memory, 0, sizeof(SharedState));

	agenda = &state->agenda;
	agenda->lock = lock;
	agenda->survey_needed = true;
	notes = state->notes;
}

void
agenda_init(void)
{
	declare_shared_area((SharedArea){AGENDA_NAME, AGENDA_NAME, agenda_size, format_agenda});
}

void
wake_launcher(void)
{
	Latch *launcher = agenda->launcher;

	if (launcher != NULL)
		SetLatch(launcher);
}

static inline bool
is_entry_of(const DatabaseAgenda *entry, Oid database)
{
	return entry != NULL && entry->in_use && entry->database == database;
}

DatabaseAgenda *
agenda_entry(Oid database)
{
	DatabaseAgenda *unused = NULL;

	if (is_entry_of(my_entry, database))
		return my_entry;

	for (int i = 0; i < agenda->database_count; i++)
	{
		DatabaseAgenda *entry = &agenda->databases[i];

		if (is_entry_of(entry, database))
			return my_entry = entry;
		if (!entry->in_use && unused == NULL)
			unused = entry;
	}

	if (unused == NULL && agenda->database_count == AGENDA_DATABASES)
	{
		agenda->survey_needed = true;
		return NULL;
	}
	if (unused == NULL)
		unused = &agenda->databases[agenda->database_count++];
	*unused = (DatabaseAgenda){.in_use = true, .database = database};
	return my_entry = unused;
}

void
request_duty(Oid database, Duty duty, int delay_ms, bool everything)
{
	TimestampTz when = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), delay_ms);
	DatabaseAgenda *entry;
	bool is_news = true;

	LWLockAcquire(agenda->lock, LW_EXCLUSIVE);
	entry = agenda_entry(database);
	if (entry != NULL)
	{
		DutyRequest *request = &entry->duties[duty];

		is_news = request->wanted_at == 0 || when < request->wanted_at;
		if (is_news)
			request->wanted_at = when;
		request->everything |= everything;
	}
	LWLockRelease(agenda->lock);

	if (is_news)
		wake_launcher();
}

void
wake_worker(Duty duty)
{
	request_duty(MyDatabaseId, duty, 0, false);
}

void
schedule_worker(Duty duty)
{
	DatabaseAgenda *entry;
	TimestampTz now;

	/*
	 * Every lock call may come here, so look without the lock first.  A request that we see has
	 * yet to be given to a worker, which will then see whatever the caller has done.
	 */
	pg_memory_barrier();
	if (my_entry != NULL && my_entry->duties[duty].scheduled_at != 0)
	{
		pg_read_barrier();
		if (is_entry_of(my_entry, MyDatabaseId))
			return;
	}

	now = GetCurrentTimestamp();
	LWLockAcquire(agenda->lock, LW_EXCLUSIVE);
	entry = agenda_entry(MyDatabaseId);
	if (entry != NULL && entry->duties[duty].scheduled_at == 0)
		entry->duties[duty].scheduled_at = now;
	LWLockRelease(agenda->lock);
	wake_launcher();
}

/* Finds or adds a table's note; NULL if there is no room.  The caller holds the lock. */
static TableNote *
find_note(Oid relid)
{
	size_t set = hash_combine(murmurhash32(MyDatabaseId), murmurhash32(relid)) % NOTE_SETS;
	TableNote *victim = NULL;

	for (int i = 0; i < NOTES_PER_SET; i++)
	{
		TableNote *note = &notes[set * NOTES_PER_SET + i];

		if (note->database == MyDatabaseId && note->relid == relid)
			return note;
		if (!note->pending && (victim == NULL || !OidIsValid(note->relid)))
			victim = note;
	}
	if (victim != NULL)
		*victim = (TableNote){.database = MyDatabaseId, .relid = relid};
	return victim;
}

static inline bool
exceeds_allowance(const TableNote *note)
{
	return note->directories > note->allowed_directories || note->bytes > note->allowed_bytes;
}

static void
add_note(Oid relid, int directories, int64 bytes, bool void_allowance, bool urgent)
{
	TableNote *note;

	LWLockAcquire(agenda->lock, LW_EXCLUSIVE);
	note = find_note(relid);
	if (note != NULL)
	{
		note->pending = true;
		note->directories += directories;
		note->bytes += bytes;
		if (void_allowance)
			note->allowed_directories = note->allowed_bytes = 0;
		else
			urgent = exceeds_allowance(note);
	}
	LWLockRelease(agenda->lock);

	if (note == NULL || urgent)
		request_duty(MyDatabaseId, DUTY_INITIATE, 0, note == NULL);
	else
		schedule_worker(DUTY_INITIATE);
}

void
note_table_written(Oid relid, int directories, int64 bytes)
{
	add_note(relid, directories, bytes, false, false);
}

void
reconsider_table(Oid relid, bool urgently)
{
	add_note(relid, 0, 0, true, urgently);
}

List *
take_noted_tables(void)
{
	List *relids = NIL;

	LWLockAcquire(agenda->lock, LW_EXCLUSIVE);
	for (int i = 0; i < NOTE_COUNT; i++)
	{
		TableNote *note = &notes[i];

		if (note->pending && note->database == MyDatabaseId)
		{
			relids = lappend_oid(relids, note->relid);
			note->pending = false;
			note->directories = note->bytes = 0;
		}
	}
	LWLockRelease(agenda->lock);
	return relids;
}

void
set_table_allowance(Oid relid, int64 directories, int64 bytes)
{
	TableNote *note;
	bool exceeded = false;

	LWLockAcquire(agenda->lock, LW_EXCLUSIVE);
	note = find_note(relid);
	if (note != NULL)
	{
		note->allowed_directories = directories;
		note->allowed_bytes = bytes;
		exceeded = exceeds_allowance(note);
	}
	LWLockRelease(agenda->lock);

	if (exceeded)
		wake_worker(DUTY_INITIATE);
}

void
forget_noted_tables(Oid database)
{
	LWLockAcquire(agenda->lock, LW_EXCLUSIVE);
	for (int i = 0; i < NOTE_COUNT; i++)
	{
		if (notes[i].database == database)
			notes[i] = (TableNote){0};
	}
	LWLockRelease(agenda->lock);
}
