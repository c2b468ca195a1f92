/*
 * custom_scan.c
 *		The plan node that reads only the columns and partitions that a query needs.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "commands/explain.h"
#include "executor/executor.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/rel.h"

#include "common/compat.h"
#include "table/custom_scan.h"
#include "table/row_scan.h"

typedef struct AcidScanState
{
	CustomScanState base;
	bool *wanted;
	PartitionFilter *filter;
	RowScan *rows; /* NULL until the first row is asked for */
} AcidScanState;

static bool *
wanted_columns(const Scan *plan, int attribute_count)
{
	bool *wanted = palloc_array(bool, attribute_count);
	Bitmapset *used = NULL;
	bool whole_row;

	pull_varattnos((Node *) plan->plan.targetlist, plan->scanrelid, &used);
	pull_varattnos((Node *) plan->plan.qual, plan->scanrelid, &used);
	whole_row = bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, used);
	for (int i = 0; i < attribute_count; i++)
		wanted[i] = whole_row || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, used);
	return wanted;
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	AcidScanState *state = (AcidScanState *) node;
	Relation rel = node->ss.ss_currentRelation;
	const Scan *plan = (const Scan *) node->ss.ps.plan;
	TableOptions options;
	List *clauses;

	table_options(rel, &options);
	state->wanted = wanted_columns(plan, RelationGetNumberOfAttributes(rel));
	clauses = partition_clauses(plan->plan.qual, plan->scanrelid, &options.partitioned_by, true);
	if (clauses != NIL)
		state->filter = partition_filter_create(rel, &options.partitioned_by, clauses, &node->ss.ps,
												CreateExprContext(estate));
}

static TupleTableSlot *
next_row(ScanState *node)
{
	AcidScanState *state = (AcidScanState *) node;
	const EState *estate = node->ps.state;

	if (state->rows == NULL)
		state->rows = row_scan_begin(node->ss_currentRelation, estate->es_snapshot, state->wanted,
									 state->filter);
	(void) row_scan_next(state->rows, estate->es_direction, node->ss_ScanTupleSlot);
	return node->ss_ScanTupleSlot;
}

/* Every condition is still in the plan's own qual. */
static bool
recheck_row(ScanState *node, TupleTableSlot *slot)
{
	return true;
}

static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static void
restart_scan(CustomScanState *node)
{
	AcidScanState *state = (AcidScanState *) node;

	if (state->rows != NULL)
		row_scan_restart(state->rows);
	ExecScanReScan(&node->ss);
}

static void
end_scan(CustomScanState *node)
{
	AcidScanState *state = (AcidScanState *) node;

	if (state->rows != NULL)
		row_scan_end(state->rows);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	const AcidScanState *state = (const AcidScanState *) node;
	TupleDesc desc = RelationGetDescr(node->ss.ss_currentRelation);
	List *columns = NIL;
	const RowScanCounts *counts;

	for (int i = 0; i < desc->natts; i++)
		if (state->wanted[i] && !TupleDescAttr(desc, i)->attisdropped)
			columns = lappend(columns,
							  pstrdup(quote_identifier(NameStr(TupleDescAttr(desc, i)->attname))));
	if (columns != NIL)
		ExplainPropertyList("Columns", columns, explain);

	if (!explain->analyze || state->rows == NULL)
		return;
	counts = row_scan_counts(state->rows);
	if (state->filter != NULL)
	{
		ExplainPropertyInteger("Partitions Read", NULL, counts->partitions_read, explain);
		ExplainPropertyInteger("Partitions Skipped", NULL, counts->partitions_skipped, explain);
	}
	ExplainPropertyInteger("Files Read", NULL, counts->files_read, explain);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "AcidHiveScan",
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = execute_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = restart_scan,
	.ExplainCustomScan = explain_scan,
};

static Node *
create_state(CustomScan *plan)
{
	AcidScanState *state = (AcidScanState *) newNode(sizeof(AcidScanState), T_CustomScanState);

	state->base.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods acid_scan_methods = {"AcidHiveScan", create_state};

void
custom_scan_init(void)
{
	RegisterCustomScanMethods(&acid_scan_methods);
}
