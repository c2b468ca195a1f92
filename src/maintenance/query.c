/*
 * query.c
 *		SQL on the extension's own tables, in one call.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/xid8.h"

#include "common/catalog.h"
#include "maintenance/query.h"

#define MAX_PARAMETERS 10

typedef struct Parameters
{
	int count;
	Oid types[MAX_PARAMETERS];
	Datum values[MAX_PARAMETERS];
	char nulls[MAX_PARAMETERS];
} Parameters;

static void
add_parameter(Parameters *parameters, Oid type, Datum value, bool is_null)
{
	int i = parameters->count++;

	Assert(i < MAX_PARAMETERS);
	parameters->types[i] = type;
	parameters->values[i] = value;
	parameters->nulls[i] = is_null ? 'n' : ' ';
}

static Datum
text_array(List *strings)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach(cell, strings)
		accumArrayResult(array, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
						 CurrentMemoryContext);
	return makeArrayResult(array, CurrentMemoryContext);
}

static void
read_parameters(Parameters *parameters, const char *types, va_list *arguments)
{
	for (; *types != '\0'; types++)
	{
		const char *string;

		switch (*types)
		{
			case 'b':
				add_parameter(parameters, BOOLOID, BoolGetDatum(va_arg(*arguments, int)), false);
				break;
			case 'i':
				add_parameter(parameters, INT4OID, Int32GetDatum(va_arg(*arguments, int)), false);
				break;
			case 'l':
				add_parameter(parameters, INT8OID, Int64GetDatum(va_arg(*arguments, int64)), false);
				break;
			case 'o':
				add_parameter(parameters, OIDOID, ObjectIdGetDatum(va_arg(*arguments, Oid)), false);
				break;
			case 'x':
				add_parameter(parameters, XID8OID,
							  FullTransactionIdGetDatum(va_arg(*arguments, FullTransactionId)),
							  false);
				break;
			case 't':
				string = va_arg(*arguments, const char *);
				add_parameter(parameters, TEXTOID, string ? CStringGetTextDatum(string) : 0,
							  string == NULL);
				break;
			case 'a':
				add_parameter(parameters, TEXTARRAYOID, text_array(va_arg(*arguments, List *)),
							  false);
				break;
			default:
				elog(ERROR, "unrecognized parameter type \"%c\"", *types);
		}
	}
}

static List *
copy_rows(const SPITupleTable *table, MemoryContext memory)
{
	MemoryContext previous = MemoryContextSwitchTo(memory);
	List *rows = NIL;

	Assert(table->tupdesc->natts <= MAX_QUERY_COLUMNS);
	for (uint64 i = 0; i < table->numvals; i++)
	{
		Row *row = palloc(sizeof(Row));

		heap_deform_tuple(heap_copytuple(table->vals[i]), table->tupdesc, row->values, row->nulls);
		rows = lappend(rows, row);
	}
	MemoryContextSwitchTo(previous);
	return rows;
}

List *
query(const char *sql, const char *types, ...)
{
	MemoryContext caller = CurrentMemoryContext;
	Parameters parameters = {0};
	CatalogSession session;
	va_list arguments;
	SPIPlanPtr plan;
	List *rows = NIL;

	PushActiveSnapshot(GetLatestSnapshot());
	catalog_session_begin(&session);

	va_start(arguments, types);
	read_parameters(&parameters, types, &arguments);
	va_end(arguments);

	plan = SPI_prepare(sql, parameters.count, parameters.types);
	if (plan == NULL ||
		SPI_execute_snapshot(plan, parameters.values, parameters.nulls, GetLatestSnapshot(),
							 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not run \"%s\"", sql);
	if (SPI_tuptable != NULL)
		rows = copy_rows(SPI_tuptable, caller);

	catalog_session_end(&session);
	PopActiveSnapshot();
	return rows;
}

char *
row_text(const Row *row, int column)
{
	return row->nulls[column] ? NULL : TextDatumGetCString(row->values[column]);
}
