/*
 * fault.h
 *		Named points at which a test can pause, fail or kill a process.  They exist only in a
 *		build with ACID_HIVE_FAULTS defined.
 *
 * A test arms a point by making the file "acid_hive_faults/<name>" in the data directory, with
 * "pause", "error" or "kill" in it.  The first process to reach the point takes the file, so it
 * fires once, and leaves "<name>.<pid>".  A pause lasts until that file is removed, and honours
 * interrupts.  test/scenarios/faults.py does the test's half.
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
