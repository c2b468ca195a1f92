/*
 * warehouse_paths.c
 *		Where files live.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "common/hashfn.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "table/settings.h"
#include "table/store/warehouse.h"

/* pg_basebackup writes tar headers, and one longer path makes it fail for the whole cluster. */
#define MAX_PRIVATE_PATH 99
#define MAX_NAME_BYTES 255
#define GENERATED_NAME_LENGTH 12
#define STAGING_PREFIX "pgsql_tmp_"
#define STAGING_FORMAT STAGING_PREFIX "%x_%d_%u"

const char *
shared_warehouse(void)
{
	return warehouse_setting[0] != '\0' ? warehouse_setting : NULL;
}

char *
database_directory(Oid database, bool shared)
{
	if (shared)
		return psprintf("%s/" UINT64_FORMAT "_%u", shared_warehouse(), GetSystemIdentifier(),
						database);
	return psprintf("%s/%u", PRIVATE_WAREHOUSE, database);
}

/* In hexadecimal, which leaves two more bytes of a private path to partitions. */
char *
storage_directory(Oid storage_id, bool shared)
{
	return psprintf("%s/%x", database_directory(MyDatabaseId, shared), storage_id);
}

bool
parse_storage_directory_name(const char *name, Oid *storage_id)
{
	size_t length = strspn(name, "0123456789abcdef");

	if (length == 0 || length > 8 || name[length] != '\0' || name[0] == '0')
		return false;
	*storage_id = (Oid) strtoul(name, NULL, 16);
	return true;
}

char *
format_staging_path(const Storage *storage, uint32 number)
{
	int length = (int) (strrchr(storage->location, '/') - storage->location);

	return psprintf("%.*s/" STAGING_FORMAT, length, storage->location, storage->id, MyProcPid,
					number);
}

bool
parse_staging_name(const char *name, Oid *storage_id, int *pid)
{
	char *rest;
	uint32 number;

	if (strncmp(name, STAGING_PREFIX, strlen(STAGING_PREFIX)) != 0)
		return false;
	*storage_id = (Oid) strtoul(name + strlen(STAGING_PREFIX), &rest, 16);
	*pid = (int) strtol(rest + (*rest == '_'), &rest, 10);
	number = (uint32) strtoul(rest + (*rest == '_'), NULL, 10);
	return strcmp(name, psprintf(STAGING_FORMAT, *storage_id, *pid, number)) == 0;
}

bool
is_private_partition_path(const char *path)
{
	int separators = 0;

	for (; *path != '\0'; path++)
		separators += *path == '/';
	return separators > 2;
}

char *
absolute_location(const Storage *storage)
{
	if (storage_is_shared(storage))
		return pstrdup(storage->location);
	return psprintf("%s/%s", DataDir, storage->location);
}

char *
data_file_path(const Storage *storage, const DataFile *file)
{
	return psprintf("%s/%s%s%s/%s", storage->location, file->partition_path,
					file->partition_path[0] ? "/" : "", file->directory_name, file->name);
}

static void
check_fits_file_system(const Storage *storage, const char *partition)
{
	bool fits = strlen(storage->location) + strlen(partition) < MAXPGPATH - 2 * ACID_NAME_SIZE;

	for (const char *level = partition; fits && *level != '\0';)
	{
		size_t length = strcspn(level, "/");

		fits = length <= MAX_NAME_BYTES;
		level += length + (level[length] == '/');
	}
	if (!fits)
		ereport(ERROR,
				(errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				 errmsg("partition name is too long for a directory of the shared warehouse"),
				 errdetail("Each escaped key=value may have %d bytes, and the whole path %d.",
						   MAX_NAME_BYTES, MAXPGPATH - 2 * ACID_NAME_SIZE)));
}

/* Sixty bits of hash.  Should two partitions ever share it, they share no directory below it. */
static char *
generated_name(const char *partition)
{
	uint64 hash =
		hash_bytes_extended((const unsigned char *) partition, (int) strlen(partition), 0);
	char *name = palloc0(GENERATED_NAME_LENGTH + 1);

	for (int i = 0; i < GENERATED_NAME_LENGTH; i++, hash >>= 5)
		name[i] = "abcdefghijklmnopqrstuvwxyz234567"[hash & 31];
	return name;
}

/*
 * pg_basebackup or pg_rewind passes over paths with these words.  And pg_rewind sends paths to the
 * source server as text, which a database in UTF-8 checks.
 */
static bool
would_escape_backups(const char *partition)
{
	return strstr(partition, "pgsql_tmp") != NULL ||
		   strstr(partition, "pg_internal.init") != NULL ||
		   strstr(partition, ".DS_Store") != NULL ||
		   !pg_verify_mbstr(PG_UTF8, partition, (int) strlen(partition), true);
}

/* The directory, below the table's, for a partition's files of this write id. */
char *
partition_path(const Storage *storage, const char *partition, int64 write_id)
{
	AcidDirectory longest = {DIRECTORY_DELETE_DELTA, write_id, write_id, 0, 0};
	char directory[ACID_NAME_SIZE];

	if (storage_is_shared(storage))
	{
		check_fits_file_system(storage, partition);
		return pstrdup(partition);
	}
	if (would_escape_backups(partition))
		return generated_name(partition);
	format_directory_name(&longest, directory);
	if (partition[0] == '\0' || snprintf(NULL, 0, "%s/%s/%s/%s", storage->location, partition,
										 directory, ACID_VERSION_FILE) <= MAX_PRIVATE_PATH)
		return pstrdup(partition);
	return generated_name(partition);
}
