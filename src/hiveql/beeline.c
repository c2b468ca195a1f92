/*
 * beeline.c
 *		Results as Beeline prints them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "hiveql/beeline.h"

/* One long value does not pad every other row to its width. */
#define MAX_COLUMN_WIDTH 200

static const char *
cell_text(const SPITupleTable *rows, uint64 row, int column)
{
	const char *value = SPI_getvalue(rows->vals[row], rows->tupdesc, column + 1);

	if (value == NULL)
		return "NULL";
	if (SPI_gettypeid(rows->tupdesc, column + 1) == BOOLOID)
		return value[0] == 't' ? "true" : "false";
	return value;
}

static void
append_cell(StringInfo line, const char *text, int width, bool centered)
{
	int padding = Max(width - pg_mbstrlen(text), 0);
	int left = centered ? padding / 2 : 0;

	appendStringInfo(line, " %*s%s%*s |", left, "", text, padding - left, "");
}

static void
print_rule(const Printer *printer, const int *widths, int columns)
{
	StringInfoData line;

	initStringInfo(&line);
	appendStringInfoChar(&line, '+');
	for (int column = 0; column < columns; column++)
	{
		for (int i = 0; i < widths[column] + 2; i++)
			appendStringInfoChar(&line, '-');
		appendStringInfoChar(&line, '+');
	}
	printer->print(printer->context, line.data);
}

/* The heading is row -1. */
static const char *
text_at(const SPITupleTable *rows, int64 row, int column)
{
	return row < 0 ? SPI_fname(rows->tupdesc, column + 1) : cell_text(rows, row, column);
}

void
print_table(const Printer *printer, const SPITupleTable *rows)
{
	int columns = rows->tupdesc->natts;
	int *widths = palloc0_array(int, columns);
	MemoryContext row_memory =
		AllocSetContextCreate(CurrentMemoryContext, "HiveQL row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(row_memory);

	for (int64 row = -1; row < (int64) rows->numvals; row++)
	{
		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < columns; column++)
		{
			int width = pg_mbstrlen(text_at(rows, row, column)) + 1;

			widths[column] = Max(widths[column], Min(width, MAX_COLUMN_WIDTH));
		}
		MemoryContextReset(row_memory);
	}

	print_rule(printer, widths, columns);
	for (int64 row = -1; row < (int64) rows->numvals; row++)
	{
		StringInfoData line;

		CHECK_FOR_INTERRUPTS();
		initStringInfo(&line);
		appendStringInfoChar(&line, '|');
		for (int column = 0; column < columns; column++)
			append_cell(&line, text_at(rows, row, column), widths[column], row < 0);
		printer->print(printer->context, line.data);
		if (row < 0)
			print_rule(printer, widths, columns);
		MemoryContextReset(row_memory);
	}
	print_rule(printer, widths, columns);

	MemoryContextSwitchTo(caller);
	MemoryContextDelete(row_memory);
	print_count(printer, rows->numvals, "selected");
}

void
print_count(const Printer *printer, uint64 rows, const char *verb)
{
	printer->print(printer->context, rows == 0
										 ? psprintf("No rows %s", verb)
										 : psprintf("%llu row%s %s", (unsigned long long) rows,
													rows > 1 ? "s" : "", verb));
}
