/*
 * missing_files.h
 *		Tells the log of tables that lack their files, before anybody queries them.
 */
#ifndef ACID_HIVE_MAINTENANCE_MISSING_FILES_H
#define ACID_HIVE_MAINTENANCE_MISSING_FILES_H

#include "maintenance/subject.h"

/* Needs an active snapshot, which keeps the cleaner from the files that it sees. */
extern void warn_of_missing_files(const Subject *table);

#endif
