/*
 * launcher.h
 *		The one process that is always there.
 */
#ifndef ACID_HIVE_MAINTENANCE_LAUNCHER_H
#define ACID_HIVE_MAINTENANCE_LAUNCHER_H

/* Sets up all of maintenance, and registers the launcher. */
extern void maintenance_init(void);

extern PGDLLEXPORT void acid_hive_launcher_main(Datum argument);

#endif
