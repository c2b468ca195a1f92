/*
 * ownership.h
 *		Which server may remove files from a database's directory in a shared warehouse.
 *
 * A restored copy of a cluster has the original's identifiers, and would take the original's newer
 * files for leftovers.  So the directory bears a stamp of its server's host and data directory.
 */
#ifndef ACID_HIVE_TABLE_OWNERSHIP_H
#define ACID_HIVE_TABLE_OWNERSHIP_H

/* For a table's directory, a path below it, or a database's directory.  Raises no error. */
extern bool server_owns_path(const char *path);

/* Stamps the directory that holds a table's.  Only with "adopt" does it replace another's stamp. */
extern void stamp_ownership(const char *location, bool adopt);

#endif
