/*
 * sweep.c
 *		Finds, by listing directories, what no table of ours knows about.
 *
 * Always list first and ask afterwards: what was listed and is then neither recorded nor being
 * written never will be.  Names that we would not have made are left alone, and no link is
 * followed.
 */
#include "postgres.h"

#include <sys/stat.h>
#include <unistd.h>

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/fd.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "common/catalog.h"
#include "common/fault.h"
#include "maintenance/databases.h"
#include "maintenance/missing_files.h"
#include "maintenance/query.h"
#include "maintenance/slots.h"
#include "maintenance/subject.h"
#include "maintenance/sweep.h"
#include "maintenance/worker.h"
#include "table/store/file_system.h"
#include "table/store/warehouse.h"

/* What one table's directory held.  Paths are relative to it. */
typedef struct Listing
{
	List *placed;
	List *partitions; /* each after those below it */
} Listing;

bool
is_own_location(const char *location, Oid storage_id)
{
	char *private_location = storage_directory(storage_id, false);
	char *ending = psprintf("_%u%s", MyDatabaseId, strrchr(private_location, '/'));
	size_t length = strlen(location);

	/* The warehouse may have moved since, and pg_upgrade changes the system identifier. */
	if (is_absolute_path(location))
		return length > strlen(ending) && strcmp(location + length - strlen(ending), ending) == 0;
	return strcmp(location, private_location) == 0;
}

/* A directory that is missing is empty, and so, with a log line, is one that cannot be read. */
static List *
list_names(const char *path)
{
	DIR *directory = AllocateDir(path);
	List *names = NIL;
	struct dirent *entry;

	if (directory == NULL && errno == ENOENT)
		return NIL;
	while ((entry = ReadDirExtended(directory, path, LOG)) != NULL)
	{
		CHECK_FOR_INTERRUPTS();
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			names = lappend(names, pstrdup(entry->d_name));
	}
	FreeDir(directory);
	return names;
}

static bool
is_real_directory(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void
remove_leftover(const char *path)
{
	FAULT_POINT("sweep_before_remove");
	ereport(DEBUG1, (errmsg_internal("removing leftover \"%s\"", path)));
	(void) warehouse_remove(path, InvalidTransactionId);
}

/* Hive's "key=value", or a name that partition_path has generated. */
static bool
is_partition_name(const Storage *storage, const char *name)
{
	return strchr(name, '=') != NULL ||
		   (!storage_is_shared(storage) &&
			name[strspn(name, "abcdefghijklmnopqrstuvwxyz234567")] == '\0');
}

static void
list_table(const Storage *storage, const char *below, Listing *listing)
{
	List *names = list_names(psprintf("%s/%s", storage->location, below));
	ListCell *cell;

	check_stack_depth();
	foreach(cell, names)
	{
		const char *name = lfirst(cell);
		char *relative = psprintf("%s%s%s", below, below[0] ? "/" : "", name);
		AcidDirectory directory;

		if (parse_directory_name(name, &directory))
			listing->placed = lappend(listing->placed, relative);
		else if (is_partition_name(storage, name) &&
				 is_real_directory(psprintf("%s/%s", storage->location, relative)))
		{
			list_table(storage, relative, listing);
			listing->partitions = lappend(listing->partitions, relative);
		}
	}
}

static bool
has_writer(List *writers, int pid, int64 write_id)
{
	ListCell *cell;

	foreach(cell, writers)
	{
		const OpenWriter *writer = lfirst(cell);

		if (writer->pid == pid || writer->write_id == write_id)
			return true;
	}
	return false;
}

/* Those of the paths that, under one snapshot, are neither in the manifest nor obsolete. */
static List *
unrecorded_paths(const Storage *storage, List *paths)
{
	return query(
		"SELECT unnest($2) COLLATE \"C\""
		" EXCEPT SELECT concat_ws('/', nullif(part_path, ''), directory)"
		"        FROM acid_hive.manifest WHERE storage_id = $1"
		" EXCEPT SELECT directory FROM acid_hive.obsolete_directories WHERE storage_id = $1",
		"oa", storage->id, paths);
}

static bool
sweep_table(const Storage *storage)
{
	bool alone = try_lock_out_compactors(storage);
	bool complete = true;
	Listing listing = {0};
	int64 next_write_id;
	List *writers;
	List *unrecorded;
	ListCell *cell;

	list_table(storage, "", &listing);
	next_write_id = storage_next_write_id(storage);
	writers = storage_open_writers(storage);
	unrecorded = unrecorded_paths(storage, listing.placed);

	foreach(cell, unrecorded)
	{
		char *path = psprintf("%s/%s", storage->location, row_text(lfirst(cell), 0));
		AcidDirectory directory;

		(void) parse_directory_name(strrchr(path, '/') + 1, &directory);
		if (directory.max_write_id >= next_write_id ||
			has_writer(writers, -1, directory.max_write_id))
			continue;
		if (alone || directory.statement != NO_STATEMENT)
			remove_leftover(path);
		else
			complete = false;
	}

	foreach(cell, listing.partitions)
		(void) remove_if_empty(psprintf("%s/%s", storage->location, (char *) lfirst(cell)));
	return complete;
}

static bool
sweep_relation(Oid relid)
{
	SubjectStatus status;
	Subject table;
	bool complete;

	worker_begin("looking for leftovers of a crash");
	status = subject_open(relid, &table);
	complete = status != SUBJECT_BUSY;
	if (status == SUBJECT_OPEN)
	{
		warn_of_missing_files(&table);
		complete = sweep_table(table.storage);
		subject_close(&table);
	}
	worker_commit();
	return complete;
}

static void
sweep_staged_files(const char *root)
{
	List *names = list_names(root);
	ListCell *cell;

	foreach(cell, names)
	{
		Storage storage;
		int pid;

		if (parse_staging_name(lfirst(cell), &storage.id, &pid) &&
			!has_writer(storage_open_writers(&storage), pid, -1))
			remove_leftover(psprintf("%s/%s", root, (char *) lfirst(cell)));
	}
}

/* In both warehouses, and in any other that was the shared one when a table was made */
static void
sweep_all_staged_files(void)
{
	List *roots = list_make1(makeString(database_directory(MyDatabaseId, false)));
	ListCell *cell;

	if (shared_warehouse() != NULL)
		roots = lappend(roots, makeString(database_directory(MyDatabaseId, true)));
	foreach(cell,
			query("SELECT DISTINCT ON (regexp_replace(location, '[^/]*$', '')) storage_id, location"
				  " FROM acid_hive.storages",
				  ""))
	{
		char *root = row_text(lfirst(cell), 1);

		if (!is_own_location(root, row_oid(lfirst(cell), 0)))
			continue;
		get_parent_directory(root);
		roots = list_append_unique(roots, makeString(root));
	}
	foreach(cell, roots)
		sweep_staged_files(strVal(lfirst(cell)));
}

/* The tables' directories of this database, in both warehouses. */
static List *
list_table_directories(void)
{
	List *paths = NIL;

	for (int shared = 0; shared <= (shared_warehouse() != NULL); shared++)
	{
		char *root = database_directory(MyDatabaseId, shared);
		List *names = list_names(root);
		ListCell *cell;

		foreach(cell, names)
		{
			Oid storage_id;

			if (parse_storage_directory_name(lfirst(cell), &storage_id))
				paths = lappend(paths, psprintf("%s/%s", root, (char *) lfirst(cell)));
		}
	}
	return paths;
}

/* By the last name alone, since a warehouse's path can be spelled in many ways. */
static List *
ownerless_directories(List *paths)
{
	return query(
		"SELECT path FROM unnest($1) path WHERE split_part(path, '/', -1) NOT IN ("
		"  SELECT split_part(location, '/', -1) FROM acid_hive.storages"
		"  UNION SELECT split_part(location, '/', -1) FROM acid_hive.obsolete_directories)",
		"a", paths);
}

static bool
sweep_uncreated_tables(void)
{
	Oid storages = catalog_relid("storages");
	List *paths = list_table_directories();
	List *ownerless;
	ListCell *cell;

	if (ownerless_directories(paths) == NIL)
		return true;

	/* CREATE TABLE holds a conflicting lock from before it makes a directory until it ends. */
	if (!ConditionalLockRelationOid(storages, ShareLock))
		return false;
	UnlockRelationOid(storages, ShareLock);

	ownerless = ownerless_directories(paths);
	foreach(cell, ownerless)
		remove_leftover(row_text(lfirst(cell), 0));
	return true;
}

bool
sweep_tables(void)
{
	MemoryContext memory = CurrentMemoryContext;
	List *relids;
	ListCell *cell;
	bool complete;

	worker_begin("looking for leftovers of a crash");
	sweep_all_staged_files();
	complete = sweep_uncreated_tables();
	MemoryContextSwitchTo(memory);
	relids = list_subjects();
	worker_commit();

	foreach(cell, relids)
		complete &= sweep_relation(lfirst_oid(cell));
	return complete;
}

/* Counts a CREATE EXTENSION that has yet to commit. */
static bool
extension_may_exist(void)
{
	Relation catalog = table_open(ExtensionRelationId, AccessShareLock);
	SnapshotData dirty;
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	InitDirtySnapshot(dirty);
	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("acid_hive"));
	scan = systable_beginscan(catalog, ExtensionNameIndexId, true, &dirty, 1, &key);
	found = systable_getnext(scan) != NULL;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);

	InvalidateCatalogSnapshot();
	return found || OidIsValid(get_extension_oid("acid_hive", true));
}

void
sweep_dropped_extension(void)
{
	List *paths;
	ListCell *cell;

	worker_begin("looking for files of a dropped extension");
	paths = list_table_directories();
	if (paths != NIL && extension_may_exist())
		request_duty(MyDatabaseId, DUTY_CLEAN, cleaner_interval_ms, true);
	else
	{
		foreach(cell, paths)
			remove_leftover(lfirst(cell));
		for (int shared = 0; shared <= (shared_warehouse() != NULL); shared++)
		{
			sweep_staged_files(database_directory(MyDatabaseId, shared));
			(void) remove_if_empty(database_directory(MyDatabaseId, shared));
		}
	}
	worker_commit();
}

void
sweep_dropped_databases(void)
{
	for (int shared = 0; shared <= (shared_warehouse() != NULL); shared++)
	{
		const char *root = shared ? pstrdup(shared_warehouse()) : PRIVATE_WAREHOUSE;
		List *names = list_names(root);
		ListCell *cell;

		foreach(cell, names)
		{
			const char *name = lfirst(cell);
			const char *separator = strrchr(name, '_');
			Oid database = (Oid) strtoul(separator ? separator + 1 : name, NULL, 10);
			char *path = psprintf("%s/%s", root, name);

			if (strcmp(path, database_directory(database, shared)) == 0 &&
				!database_may_exist(database))
				remove_leftover(path);
		}
	}
}
