/*
 * cursors.h
 *		Knows whether a cursor that reads one of our tables is open.
 */
#ifndef ACID_HIVE_TABLE_CURSORS_H
#define ACID_HIVE_TABLE_CURSORS_H

/* Called as a query on our tables starts, which may be a cursor's. */
extern void note_starting_cursor(void);

extern bool cursors_are_open(void);

#endif
