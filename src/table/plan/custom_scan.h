/*
 * custom_scan.h
 *		The plan node that reads only what a query needs, alone or in parallel.
 *
 * Its conditions on one column are in custom_exprs, and are tried before a tuple is made.  The
 * others are the plan's qual.
 */
#ifndef ACID_HIVE_TABLE_CUSTOM_SCAN_H
#define ACID_HIVE_TABLE_CUSTOM_SCAN_H

#include "nodes/extensible.h"

extern const CustomScanMethods acid_scan_methods;

/* All the conditions of any kind of scan. */
extern List *scan_conditions(const Scan *scan);

/* Runs any node to its end and counts its rows.  Our scan, if it can, makes none of them. */
extern int64 count_plan_rows(PlanState *node);

extern void custom_scan_init(void);

#endif
