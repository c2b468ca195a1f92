/*
 * merge.h
 *		Writes a compaction's output.
 */
#ifndef ACID_HIVE_MAINTENANCE_MERGE_H
#define ACID_HIVE_MAINTENANCE_MERGE_H

#include "maintenance/plan.h"
#include "maintenance/slots.h"
#include "maintenance/subject.h"

/*
 * Merges those of the partition's entries that the Merge takes, and gives the directories their
 * final names.  Returns their entries for the manifest.  Replaces the worker's snapshot as it
 * goes, and adds to and reports the progress.
 */
extern List *merge_directories(const Subject *table, const PartitionState *partition,
							   const Merge *merge, CompactionProgress *progress);

#endif
