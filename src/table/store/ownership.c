/*
 * ownership.c
 *		Which server may remove files from a database's directory in a shared warehouse.
 *
 * The stamp is the name of an empty directory, which comes whole in one step and which every
 * engine ignores.
 */
#include "postgres.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/hashfn.h"
#include "miscadmin.h"

#include "table/store/file_system.h"
#include "table/store/ownership.h"

#define STAMP_PREFIX "_owner_"
#define STAMP_SIZE 32

static void
our_stamp(char stamp[STAMP_SIZE])
{
	char host[256] = "";
	uint64 hash;

	(void) gethostname(host, sizeof(host) - 1);
	hash = hash_bytes_extended((const unsigned char *) host, (int) strlen(host), 0);
	hash = hash_bytes_extended((const unsigned char *) DataDir, (int) strlen(DataDir), hash);
	snprintf(stamp, STAMP_SIZE, STAMP_PREFIX "%016llx", (unsigned long long) hash);
}

/* Not through fd.c, which can raise an error. */
static bool
find_stamp(const char *path, char stamp[STAMP_SIZE])
{
	DIR *directory = opendir(path);
	const struct dirent *entry;

	stamp[0] = '\0';
	if (directory == NULL)
		return false;
	while (stamp[0] == '\0' && (entry = readdir(directory)) != NULL)
		if (strncmp(entry->d_name, STAMP_PREFIX, strlen(STAMP_PREFIX)) == 0)
			strlcpy(stamp, entry->d_name, STAMP_SIZE);
	closedir(directory);
	return stamp[0] != '\0';
}

/* "<system identifier>_<database OID>", which no name below it resembles. */
static bool
names_database_directory(const char *name)
{
	size_t identifier = strspn(name, "0123456789");
	size_t oid = name[identifier] == '_' ? strspn(name + identifier + 1, "0123456789") : 0;

	return identifier > 0 && oid > 0 && name[identifier + 1 + oid] == '\0';
}

bool
server_owns_path(const char *path)
{
	char directory[MAXPGPATH];
	char stamped[MAXPGPATH + STAMP_SIZE];
	char stamp[STAMP_SIZE];
	struct stat status;
	char *separator;

	if (!is_absolute_path(path))
		return true;
	strlcpy(directory, path, sizeof(directory));
	while ((separator = strrchr(directory, '/')) != NULL &&
		   !names_database_directory(separator + 1))
		*separator = '\0';

	our_stamp(stamp);
	snprintf(stamped, sizeof(stamped), "%s/%s", directory, stamp);
	return separator == NULL || stat(stamped, &status) == 0 || !find_stamp(directory, stamp);
}

void
stamp_ownership(const char *location, bool adopt)
{
	char *directory = pstrdup(location);
	char ours[STAMP_SIZE];
	char found[STAMP_SIZE];

	get_parent_directory(directory);
	our_stamp(ours);
	if (!find_stamp(directory, found))
		make_synced_directories(directory, ours, true);
	else if (adopt && strcmp(found, ours) != 0)
	{
		(void) rename_path(psprintf("%s/%s", directory, found), psprintf("%s/%s", directory, ours),
						   false);
		sync_path(directory, true);
	}
}
