/*
 * selection.h
 *		Hive's choice of the directories that a snapshot reads in one partition.
 */
#ifndef ACID_HIVE_LAYOUT_SELECTION_H
#define ACID_HIVE_LAYOUT_SELECTION_H

#include "layout/names.h"
#include "layout/write_id_list.h"

typedef struct Candidate
{
	AcidDirectory directory;
	bool marked_compacted; /* by its ACID_METADATA_FILE */
	const char *name;

	/* Set by choose_directories. */
	bool chosen;
	int64_t first_write_id; /* inserts below it are also in another chosen directory */
} Candidate;

typedef enum Selection
{
	SELECTED_WITH_BASE,		 /* original files are obsolete */
	SELECTED_WITH_ORIGINALS, /* if there are any */
	NOT_ENOUGH_HISTORY		 /* the first candidate was compacted past the snapshot */
} Selection;

/*
 * Sorts the candidates, bases first, and marks those to read.  A snapshot does not list
 * transactions, so a directory with a visibility id is taken to be committed.
 */
extern Selection choose_directories(Candidate *candidates, size_t count, const WriteIdList *valid);

#endif
