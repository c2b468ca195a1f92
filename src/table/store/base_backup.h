/*
 * base_backup.h
 *		pg_basebackup passes over a file that vanishes, but fails if a directory does so just as it
 *		is about to enter it.  So no directory of the private warehouse is removed while it runs.
 */
#ifndef ACID_HIVE_TABLE_BASE_BACKUP_H
#define ACID_HIVE_TABLE_BASE_BACKUP_H

/* The pid of a WAL sender whose backup takes in this path, or 0. */
extern int base_backup_copying(const char *path);

#endif
