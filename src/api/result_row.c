/*
 * result_row.c
 *		Builds a row of a set-returning function, column by column.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "api/result_row.h"

void
put_datum(ResultRow *row, Datum value, bool is_null)
{
	Assert(row->count < MAX_RESULT_COLUMNS);
	row->values[row->count] = value;
	row->nulls[row->count++] = is_null;
}

void
put_bool(ResultRow *row, bool value)
{
	put_datum(row, BoolGetDatum(value), false);
}

void
put_int(ResultRow *row, int value)
{
	put_datum(row, Int32GetDatum(value), false);
}

void
put_count(ResultRow *row, int64 count)
{
	put_datum(row, Int64GetDatum(count), false);
}

void
put_duration(ResultRow *row, int64 microseconds)
{
	Interval *span = palloc0(sizeof(Interval));

	span->time = microseconds;
	put_datum(row, IntervalPGetDatum(span), false);
}

void
put_text(ResultRow *row, const char *text)
{
	bool is_null = text == NULL || text[0] == '\0';

	put_datum(row, is_null ? (Datum) 0 : CStringGetTextDatum(text), is_null);
}

void
put_id(ResultRow *row, int64 id)
{
	put_datum(row, Int64GetDatum(id), id == 0);
}

void
put_time(ResultRow *row, TimestampTz time)
{
	put_datum(row, TimestampTzGetDatum(time), time == 0 || time == DT_NOEND);
}

void
return_row(FunctionCallInfo fcinfo, ResultRow *row)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	CHECK_FOR_INTERRUPTS();
	if (row->count != result->setDesc->natts)
		elog(ERROR, "the library of acid_hive does not match its SQL definitions");
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}
