/*
 * sweep.h
 *		Finds, by listing directories, what no table of ours knows about.
 */
#ifndef ACID_HIVE_MAINTENANCE_SWEEP_H
#define ACID_HIVE_MAINTENANCE_SWEEP_H

/* What crashes have left in this database.  Returns false if it must be repeated. */
extern bool sweep_tables(void);

/* For a database that has no extension. */
extern void sweep_dropped_extension(void);

/* For a worker that has no database. */
extern void sweep_dropped_databases(void);

/* Is it where this database would keep that storage, in some warehouse? */
extern bool is_own_location(const char *location, Oid storage_id);

#endif
