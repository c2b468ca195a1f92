/*
 * result_row.h
 *		Builds a row of a set-returning function, column by column.
 */
#ifndef ACID_HIVE_API_RESULT_ROW_H
#define ACID_HIVE_API_RESULT_ROW_H

#include "datatype/timestamp.h"
#include "fmgr.h"

#define MAX_RESULT_COLUMNS 32

/* Starts as zeros. */
typedef struct ResultRow
{
	int count;
	Datum values[MAX_RESULT_COLUMNS];
	bool nulls[MAX_RESULT_COLUMNS];
} ResultRow;

extern void put_datum(ResultRow *row, Datum value, bool is_null);
extern void put_bool(ResultRow *row, bool value);
extern void put_int(ResultRow *row, int value);
extern void put_count(ResultRow *row, int64 count);
extern void put_duration(ResultRow *row, int64 microseconds);

/* These show NULL, the empty string, 0 and the end of time as null. */
extern void put_text(ResultRow *row, const char *text);
extern void put_id(ResultRow *row, int64 id);
extern void put_time(ResultRow *row, TimestampTz time);

/* After InitMaterializedSRF.  It may write to disk, so hold no LWLock. */
extern void return_row(FunctionCallInfo fcinfo, ResultRow *row);

#endif
