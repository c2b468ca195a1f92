/*
 * partitions.c
 *		The SQL functions on whole partitions.
 */
#include "postgres.h"

#include "fmgr.h"
#include "funcapi.h"
#include "utils/builtins.h"

#include "api/partitions.h"

PG_FUNCTION_INFO_V1(acid_hive_partitions);
PG_FUNCTION_INFO_V1(acid_hive_add_partition);
PG_FUNCTION_INFO_V1(acid_hive_truncate_partition);
PG_FUNCTION_INFO_V1(acid_hive_drop_partition);
PG_FUNCTION_INFO_V1(acid_hive_insert_overwrite);

static Datum
required(NullableDatum argument, const char *name)
{
	if (argument.isnull)
		ereport(ERROR, (errcode(ERRCODE_INVALID_PARAMETER_VALUE),
						errmsg("argument \"%s\" cannot be null", name)));
	return argument.value;
}

PartitionCommand
partition_command(PartitionAction action, const NullableDatum *arguments)
{
	PartitionCommand command = {.action = action,
								.relid = DatumGetObjectId(required(arguments[0], "tbl"))};
	NullableDatum conditional = arguments[action == PARTITION_OVERWRITE ? 3 : 2];

	if (action == PARTITION_OVERWRITE)
	{
		command.query = TextDatumGetCString(required(arguments[1], "query"));
		command.spec = arguments[2].isnull ? "" : TextDatumGetCString(arguments[2].value);
	}
	else
		command.spec = TextDatumGetCString(required(arguments[1], "part"));
	command.conditional = !conditional.isnull && DatumGetBool(conditional.value);
	return command;
}

static int64
run(PartitionAction action, FunctionCallInfo fcinfo)
{
	PartitionCommand command = partition_command(action, fcinfo->args);

	return run_partition_command(&command);
}

Datum
acid_hive_partitions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	List *names = list_partitions(PG_GETARG_OID(0));
	ListCell *cell;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	foreach(cell, names)
		tuplestore_putvalues(result->setResult, result->setDesc,
							 (Datum[]){CStringGetTextDatum(lfirst(cell))}, (bool[]){false});
	return (Datum) 0;
}

Datum
acid_hive_add_partition(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(run(PARTITION_ADD, fcinfo) > 0);
}

Datum
acid_hive_truncate_partition(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(run(PARTITION_TRUNCATE, fcinfo));
}

Datum
acid_hive_drop_partition(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(run(PARTITION_DROP, fcinfo));
}

Datum
acid_hive_insert_overwrite(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(run(PARTITION_OVERWRITE, fcinfo));
}
