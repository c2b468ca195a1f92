/*
 * scan_callbacks.h
 *		The access method's ways of reading: sequential scans, samples, ANALYZE and TIDs.
 */
#ifndef ACID_HIVE_TABLE_SCAN_CALLBACKS_H
#define ACID_HIVE_TABLE_SCAN_CALLBACKS_H

#include "access/tableam.h"

extern void set_scan_callbacks(TableAmRoutine *routine);

#endif
