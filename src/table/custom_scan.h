/*
 * custom_scan.h
 *		The plan node that reads only the columns and partitions that a query needs.
 */
#ifndef ACID_HIVE_TABLE_CUSTOM_SCAN_H
#define ACID_HIVE_TABLE_CUSTOM_SCAN_H

#include "nodes/extensible.h"

extern const CustomScanMethods acid_scan_methods;

extern void custom_scan_init(void);

#endif
