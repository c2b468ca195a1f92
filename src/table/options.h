/*
 * options.h
 *		A table's options, which are kept in pg_class.reloptions.
 */
#ifndef ACID_HIVE_TABLE_OPTIONS_H
#define ACID_HIVE_TABLE_OPTIONS_H

#include "access/attnum.h"
#include "utils/relcache.h"

#include "orc/orc.h"

#define MAX_KEY_COLUMNS 32

typedef struct KeyColumns
{
	int count;
	AttrNumber attnums[MAX_KEY_COLUMNS];
} KeyColumns;

typedef struct TableOptions
{
	KeyColumns partitioned_by;
	KeyColumns clustered_by;
	int buckets; /* 1 if not clustered */
	OrcCompression compression;
	bool no_auto_compaction;
	int delta_num_threshold;	/* -1: use the setting */
	double delta_pct_threshold; /* -1: use the setting */
} TableOptions;

/* Cheap enough for every command.  Also serves the transient relation of a rewrite. */
extern void table_options(Relation rel, TableOptions *options);

#endif
