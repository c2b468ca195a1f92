/*
 * fault.h
 *		Named points at which a test can pause, fail or kill a process.  They exist only in a
 *		build with ACID_HIVE_FAULTS defined.
 */
#ifndef ACID_HIVE_FAULT_H
#define ACID_HIVE_FAULT_H

#ifdef ACID_HIVE_FAULTS
extern void fault_point_reached(const char *name);
#define FAULT_POINT(name) fault_point_reached(name)
#else
#define FAULT_POINT(name) ((void) 0)
#endif

#endif
