/*
 * import_listing.c
 *		Walks a Hive table's directory and picks the files that a snapshot reads.
 *
 * Whatever cannot be placed for certain is an error, since a guess could lose or double rows.
 */
#include "postgres.h"

#include <sys/stat.h>

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "port/pg_bswap.h"
#include "storage/fd.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "common/fault.h"
#include "layout/partition_name.h"
#include "table/import/import_listing.h"

#define MAX_DIRECTORY_DEPTH 64
#define MAX_MARKER_SIZE 1024

typedef struct Entry
{
	char *path;
	const char *name;
	int depth;
	bool is_directory;
	uint64 size;
	struct
	{
		uint64 device;
		uint64 inode;
	} identity;
} Entry;

struct SourceWalk
{
	const WriteIdList *valid;
	size_t root_length;
	List *pending; /* Entries of partitions yet to be read, the next one last */
	HTAB *visited; /* identities of directories */
	MemoryContext memory;
	MemoryContext partition_memory;
};

char *
printable_text(const char *bytes)
{
	char *printable = pstrdup(bytes);
	int length = (int) strlen(printable);
	int valid = 0;

	while ((valid += pg_encoding_verifymbstr(GetDatabaseEncoding(), printable + valid,
											 length - valid)) < length)
		printable[valid] = '?';
	return printable;
}

static _Noreturn void
refuse(const char *path, const char *reason, const char *hint)
{
	ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("cannot import \"%s\": %s", printable_text(path), reason),
					hint ? errhint("%s", hint) : 0));
}

static _Noreturn void
report_file_error(const char *action, const char *path)
{
	ereport(ERROR, (errcode_for_file_access(),
					errmsg("could not %s \"%s\": %m", action, printable_text(path))));
}

/* Keeps "path". */
static Entry *
make_entry(char *path, int depth, const struct stat *status)
{
	Entry *entry = palloc(sizeof(Entry));
	const char *separator = last_dir_separator(path);

	if (!S_ISDIR(status->st_mode) && !S_ISREG(status->st_mode))
		refuse(path, "it is neither a file nor a directory", NULL);
	*entry = (Entry){.path = path,
					 .name = separator ? separator + 1 : path,
					 .depth = depth,
					 .is_directory = S_ISDIR(status->st_mode),
					 .size = status->st_size,
					 .identity = {status->st_dev, status->st_ino}};
	return entry;
}

static Entry *
examine(char *path, int depth)
{
	struct stat status;

	if (stat(path, &status) != 0)
		report_file_error("access", path);
	return make_entry(path, depth, &status);
}

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	return strcmp(((const Entry *) lfirst(a))->path, ((const Entry *) lfirst(b))->path);
}

static bool
was_cleaned_away(const char *path, const char *name)
{
	AcidDirectory parsed;
	struct stat status;

	return parse_directory_name(name, &parsed) && lstat(path, &status) != 0 && errno == ENOENT;
}

/* False if a cleaner got in between, so that the listing may lack what replaced a directory. */
static bool
read_entries(const Entry *directory, List **entries)
{
	DIR *stream = AllocateDir(directory->path);
	const struct dirent *found;

	*entries = NIL;
	while ((found = ReadDir(stream, directory->path)) != NULL)
	{
		struct stat status;
		char *path;

		CHECK_FOR_INTERRUPTS();
		if (is_hidden_name(found->d_name))
			continue;
		FAULT_POINT("import_while_listing");
		path = psprintf("%s/%s", directory->path, found->d_name);
		if (stat(path, &status) == 0)
			*entries = lappend(*entries, make_entry(path, directory->depth + 1, &status));
		else if (errno == ENOENT && was_cleaned_away(path, found->d_name))
			break;
		else
			report_file_error("access", path);
	}
	FreeDir(stream);
	return found == NULL;
}

/* The entries that are not hidden, sorted. */
static List *
list_directory(SourceWalk *walk, const Entry *directory)
{
	List *entries;
	bool seen;

	if (directory->depth > MAX_DIRECTORY_DEPTH)
		ereport(ERROR, (errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
						errmsg("directory \"%s\" is nested more than %d deep",
							   printable_text(directory->path), MAX_DIRECTORY_DEPTH)));
	(void) hash_search(walk->visited, &directory->identity, HASH_ENTER, &seen);
	if (seen)
		refuse(directory->path, "a symbolic link leads to this directory a second time", NULL);

	while (!read_entries(directory, &entries))
		list_free_deep(entries);
	list_sort(entries, compare_entries);
	return entries;
}

/* NULL if there is no such file. */
static FILE *
open_optional_file(const char *path, uint64 *size)
{
	struct stat status;
	FILE *file = NULL;

	if (stat(path, &status) == 0)
	{
		*size = make_entry(pstrdup(path), 0, &status)->size;
		file = AllocateFile(path, PG_BINARY_R);
	}
	if (file == NULL && errno != ENOENT)
		report_file_error("open file", path);
	return file;
}

/* The start of one of the small files that describe an ACID directory, or NULL. */
static char *
read_marker(const Entry *directory, const char *name)
{
	char *path = psprintf("%s/%s", directory->path, name);
	char content[MAX_MARKER_SIZE];
	uint64 size;
	FILE *file = open_optional_file(path, &size);

	if (file == NULL)
		return NULL;
	size = fread(content, 1, sizeof(content), file);
	if (ferror(file))
		report_file_error("read file", path);
	FreeFile(file);
	return pnstrdup(content, size);
}

/* A streaming writer notes each length at which its unfinished file is whole. */
static bool
read_flush_length(const Entry *entry, uint64 *length)
{
	char *path = psprintf("%s" FLUSH_LENGTH_SUFFIX, entry->path);
	uint64 last = 0;
	uint64 size;
	FILE *file = open_optional_file(path, &size);

	if (file == NULL)
		return false;
	if (size >= sizeof(last) &&
		(fseeko(file, (off_t) (size - size % sizeof(last) - sizeof(last)), SEEK_SET) != 0 ||
		 fread(&last, sizeof(last), 1, file) != 1))
		report_file_error("read file", path);
	FreeFile(file);
	*length = pg_ntoh64(last);
	return true;
}

static bool
is_partition(const Entry *entry)
{
	return entry->is_directory && strchr(entry->name, '=') != NULL;
}

static bool
has_acid_prefix(const Entry *entry)
{
	for (DirectoryKind kind = DIRECTORY_BASE; kind <= DIRECTORY_DELETE_DELTA; kind++)
	{
		size_t length = strlen(directory_kind_name(kind));

		if (strncmp(entry->name, directory_kind_name(kind), length) == 0 &&
			entry->name[length] == '_')
			return entry->is_directory;
	}
	return false;
}

/* Adds to "files" those among the entries and below them. */
static List *
gather_files(SourceWalk *walk, List *entries, List *files)
{
	ListCell *cell;

	foreach(cell, entries)
	{
		Entry *entry = lfirst(cell);

		if (is_partition(entry) || has_acid_prefix(entry))
			refuse(entry->path, "it is not directly in the table's directory or in a partition's",
				   "Give the directory of one table.");
		if (entry->is_directory)
			files = gather_files(walk, list_directory(walk, entry), files);
		else
			files = lappend(files, entry);
	}
	return files;
}

static List *
append_source_files(SourceWalk *walk, List *sources, List *entries, const Candidate *holder)
{
	List *files = gather_files(walk, entries, NIL);
	int previous_bucket = -1;
	ListCell *cell;

	list_sort(files, compare_entries);
	foreach(cell, files)
	{
		const Entry *entry = lfirst(cell);
		SourceFile *source = palloc(sizeof(SourceFile));
		bool may_be_empty = true; /* Hive leaves an empty plain file for a bucket with no rows */
		int bucket;
		int attempt;

		CHECK_FOR_INTERRUPTS();
		*source = (SourceFile){entry->path, entry->name, entry->size, holder};
		if (holder != NULL && pg_str_endswith(entry->name, FLUSH_LENGTH_SUFFIX))
			continue;
		if (holder != NULL && parse_bucket_name(entry->name, &bucket, &attempt))
		{
			if (bucket == previous_bucket)
				refuse(entry->path, "its directory has two files for one bucket",
					   "Remove the file of the task attempt that failed.");
			previous_bucket = bucket;
			may_be_empty = read_flush_length(entry, &source->size);
		}
		if (source->size > 0 || !may_be_empty)
			sources = lappend(sources, source);
	}
	return sources;
}

static Candidate
describe_candidate(const Entry *entry)
{
	Candidate candidate = {.name = entry->name};
	const char *metadata;

	if (!parse_directory_name(entry->name, &candidate.directory))
		refuse(entry->path, "its name is not valid for a base or a delta", NULL);
	if (candidate.directory.kind == DIRECTORY_BASE &&
		(metadata = read_marker(entry, ACID_METADATA_FILE)) != NULL)
		candidate.marked_compacted = strstr(metadata, "\"compacted\"") != NULL;
	return candidate;
}

static void
add_chosen_directory(SourceWalk *walk, SourcePartition *partition, const Candidate *candidate,
					 int depth)
{
	const Entry *entry = examine(psprintf("%s/%s", partition->path, candidate->name), depth);
	const char *version = read_marker(entry, ACID_VERSION_FILE);
	List **files = candidate->directory.kind == DIRECTORY_DELETE_DELTA ? &partition->delete_files
																	   : &partition->data_files;

	if (version != NULL && strtol(version, NULL, 10) != 2)
		ereport(ERROR, (errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
						errmsg("cannot import \"%s\": it is in Hive ACID version %ld",
							   printable_text(entry->path), strtol(version, NULL, 10)),
						errdetail("Only version 2 can be imported.")));
	*files = append_source_files(walk, *files, list_directory(walk, entry), candidate);
}

static char *
unescape_path_text(const char *path, const char *escaped, size_t length)
{
	char *text = palloc0(length + 1);

	length = unescape_partition_text(escaped, length, text);
	if (!pg_verify_mbstr(PG_UTF8, text, (int) length, true))
		ereport(ERROR, (errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
						errmsg("cannot import \"%s\": its name has a zero byte or is not UTF-8",
							   printable_text(path))));
	return pg_any_to_server(text, (int) length, PG_UTF8);
}

/* Below the root, every level of a partition's path is a "key=value". */
static List *
keys_of_path(const SourceWalk *walk, const char *path)
{
	const char *level = path + walk->root_length;
	List *keys = NIL;

	while (*level == '/')
	{
		SourceKey *key = palloc0(sizeof(SourceKey));
		const char *value = strchr(++level, '=') + 1;
		size_t length = strcspn(value, "/");

		key->name = unescape_path_text(path, level, value - 1 - level);
		if (!is_null_partition_value(value, length))
			key->value = unescape_path_text(path, value, length);
		keys = lappend(keys, key);
		level = value + length;
	}
	return keys;
}

static void
postpone(SourceWalk *walk, const char *path, int depth)
{
	MemoryContext caller = MemoryContextSwitchTo(walk->memory);

	walk->pending = lappend(walk->pending, examine(pstrdup(path), depth));
	MemoryContextSwitchTo(caller);
}

static void
read_partition(SourceWalk *walk, Entry *top, SourcePartition *partition)
{
	List *entries = top->is_directory ? list_directory(walk, top) : list_make1(top);
	Candidate *candidates = palloc(list_length(entries) * sizeof(Candidate));
	size_t count = 0;
	List *originals = NIL;
	Selection selection;

	/* Backwards, so that the partitions come off the stack in order. */
	for (int i = list_length(entries) - 1; i >= 0; i--)
	{
		Entry *entry = list_nth(entries, i);

		CHECK_FOR_INTERRUPTS();
		if (is_partition(entry))
			postpone(walk, entry->path, entry->depth);
		else if (has_acid_prefix(entry))
			candidates[count++] = describe_candidate(entry);
		else
			originals = lappend(originals, entry);
	}

	selection = choose_directories(candidates, count, walk->valid);
	if (selection == NOT_ENOUGH_HISTORY)
		ereport(ERROR, (errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
						errmsg("not enough history available in \"%s\" for the given write ids",
							   printable_text(partition->path)),
						errdetail("Directory \"%s\" was compacted from later or open write ids.",
								  candidates[0].name),
						errhint("Use a newer list of valid write ids.")));
	if (selection == SELECTED_WITH_ORIGINALS)
		partition->data_files = append_source_files(walk, NIL, originals, NULL);
	for (size_t i = 0; i < count; i++)
		if (candidates[i].chosen)
			add_chosen_directory(walk, partition, &candidates[i], top->depth + 1);
}

SourceWalk *
source_walk_begin(const char *path, const WriteIdList *valid)
{
	SourceWalk *walk = palloc0(sizeof(SourceWalk));
	HASHCTL control = {.keysize = sizeof(((Entry *) NULL)->identity),
					   .entrysize = sizeof(((Entry *) NULL)->identity),
					   .hcxt = CurrentMemoryContext};

	walk->valid = valid;
	walk->root_length = strlen(path);
	walk->memory = CurrentMemoryContext;
	walk->partition_memory =
		AllocSetContextCreate(walk->memory, "acid_hive import partition", ALLOCSET_DEFAULT_SIZES);
	walk->visited = hash_create("acid_hive imported directories", 64, &control,
								HASH_ELEM | HASH_BLOBS | HASH_CONTEXT);
	postpone(walk, path, 0);
	return walk;
}

const SourcePartition *
source_walk_next(SourceWalk *walk)
{
	MemoryContext caller = MemoryContextSwitchTo(walk->partition_memory);
	SourcePartition *partition = NULL;

	while (partition == NULL && walk->pending != NIL)
	{
		Entry *top = llast(walk->pending);

		walk->pending = list_delete_last(walk->pending);
		MemoryContextReset(walk->partition_memory);
		partition = palloc0(sizeof(SourcePartition));
		partition->path = top->path;
		read_partition(walk, top, partition);
		if (partition->data_files == NIL)
			partition = NULL;
		else
			partition->keys = keys_of_path(walk, top->path);
	}
	MemoryContextSwitchTo(caller);
	return partition;
}
