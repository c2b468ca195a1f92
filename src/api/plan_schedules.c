/*
 * plan_schedules.c
 *		The SQL functions that keep the pg_cron jobs of resource plans.
 */
#include "postgres.h"

#include "fmgr.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "maintenance/cron.h"

PG_FUNCTION_INFO_V1(acid_hive_set_plan_job);
PG_FUNCTION_INFO_V1(acid_hive_remove_plan_job);

Datum
acid_hive_set_plan_job(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("schedule_resource_plan()");
	PG_RETURN_INT64(cron_schedule_plan(text_to_cstring(PG_GETARG_TEXT_PP(0)),
									   text_to_cstring(PG_GETARG_TEXT_PP(1))));
}

Datum
acid_hive_remove_plan_job(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("unschedule_resource_plan()");
	PG_RETURN_BOOL(cron_unschedule_plan(text_to_cstring(PG_GETARG_TEXT_PP(0))));
}
