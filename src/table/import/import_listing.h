/*
 * import_listing.h
 *		Finds the files to import in a directory that another engine wrote, a partition at a time.
 */
#ifndef ACID_HIVE_TABLE_IMPORT_LISTING_H
#define ACID_HIVE_TABLE_IMPORT_LISTING_H

#include "nodes/pg_list.h"

#include "layout/selection.h"

typedef struct SourceFile
{
	char *path;
	const char *name;
	uint64 size;			 /* as far as it may be read */
	const Candidate *holder; /* its base or delta; NULL for an original file */
} SourceFile;

/* One "key=value" of a partition's path, unescaped and in the database's encoding. */
typedef struct SourceKey
{
	char *name;
	char *value; /* NULL for the default partition */
} SourceKey;

typedef struct SourcePartition
{
	char *path;
	List *keys;
	List *data_files; /* by holder and then by path: the order in which plain rows are numbered */
	List *delete_files;
} SourcePartition;

typedef struct SourceWalk SourceWalk;

/* Lives in the current memory context; "valid" outlives it.  "path" may also be a single file. */
extern SourceWalk *source_walk_begin(const char *path, const WriteIdList *valid);

/* The next partition that has data files, which lasts until the next call; or NULL. */
extern const SourcePartition *source_walk_next(SourceWalk *walk);

/* A path or name for a message: bytes that are invalid in the database's encoding become "?". */
extern char *printable_text(const char *bytes);

#endif
