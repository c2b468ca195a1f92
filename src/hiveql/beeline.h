/*
 * beeline.h
 *		Results as Beeline prints them.
 */
#ifndef ACID_HIVE_HIVEQL_BEELINE_H
#define ACID_HIVE_HIVEQL_BEELINE_H

#include "executor/spi.h"

typedef struct Printer
{
	void (*print)(void *context, const char *line);
	void *context;
} Printer;

extern void print_table(const Printer *printer, const SPITupleTable *rows);

/* "verb" is "selected" or "affected". */
extern void print_count(const Printer *printer, uint64 rows, const char *verb);

#endif
