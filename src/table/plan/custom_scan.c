/*
 * custom_scan.c
 *		The plan node that reads only what a query needs, alone or in parallel.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "storage/spin.h"
#include "utils/builtins.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"

#include "common/compat.h"
#include "table/filter/column_filter.h"
#include "table/plan/custom_scan.h"
#include "table/read/row_scan.h"

#define NODE_NAME "AcidHiveScan"

typedef struct SharedScan
{
	SharedRows rows;
	slock_t mutex;
	ScanCounts counts; /* of the workers that have finished */
} SharedScan;

typedef struct AcidScanState
{
	CustomScanState base;
	ScanRequest request;
	ScanCounts counts;
	ExprState *recheck;
	SharedScan *shared; /* NULL unless workers were asked for */
	RowScan *rows;		/* NULL until the first row is asked for */
} AcidScanState;

List *
scan_conditions(const Scan *scan)
{
	if (IsA(scan, CustomScan) && ((const CustomScan *) scan)->methods == &acid_scan_methods)
		return list_concat_copy(((const CustomScan *) scan)->custom_exprs, scan->plan.qual);
	return scan->plan.qual;
}

static bool *
columns_in(const Scan *plan, List *conditions, int attribute_count)
{
	bool *wanted = palloc_array(bool, attribute_count);
	Bitmapset *used = NULL;
	bool whole_row;

	pull_varattnos((Node *) plan->plan.targetlist, plan->scanrelid, &used);
	pull_varattnos((Node *) conditions, plan->scanrelid, &used);
	whole_row = bms_is_member(0 - FirstLowInvalidHeapAttributeNumber, used);
	for (int i = 0; i < attribute_count; i++)
		wanted[i] = whole_row || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, used);
	return wanted;
}

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
	AcidScanState *state = (AcidScanState *) node;
	ScanRequest *request = &state->request;
	Relation rel = node->ss.ss_currentRelation;
	const CustomScan *plan = (const CustomScan *) node->ss.ps.plan;
	TableOptions options;
	List *clauses;

	table_options(rel, &options);
	request->wanted =
		columns_in(&plan->scan, plan->scan.plan.qual, RelationGetNumberOfAttributes(rel));
	request->column_filters = column_filters_create(plan->custom_exprs, &node->ss);
	request->counts = &state->counts;
	clauses = partition_clauses(scan_conditions(&plan->scan), plan->scan.scanrelid,
								&options.partitioned_by, true);
	if (clauses != NIL)
		request->partition_filter = partition_filter_create(
			rel, &options.partitioned_by, clauses, &node->ss.ps, CreateExprContext(estate));
	if (estate->es_epq_active != NULL)
		state->recheck = ExecInitQual(plan->custom_exprs, &node->ss.ps);
}

static RowScan *
rows_of(AcidScanState *state)
{
	ScanState *node = &state->base.ss;

	if (unlikely(state->rows == NULL))
	{
		MemoryContext caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);

		state->rows =
			row_scan_begin(node->ss_currentRelation, node->ps.state->es_snapshot, &state->request);
		MemoryContextSwitchTo(caller);
	}
	return state->rows;
}

static TupleTableSlot *
next_row(ScanState *node)
{
	(void) row_scan_next(rows_of((AcidScanState *) node), node->ps.state->es_direction,
						 node->ss_ScanTupleSlot);
	return node->ss_ScanTupleSlot;
}

static bool
recheck_row(ScanState *node, TupleTableSlot *slot)
{
	node->ps.ps_ExprContext->ecxt_scantuple = slot;
	return ExecQualAndReset(((AcidScanState *) node)->recheck, node->ps.ps_ExprContext);
}

static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

int64
count_plan_rows(PlanState *node)
{
	int64 count = 0;

	if (!IsA(node, CustomScanState) || ((CustomScan *) node->plan)->methods != &acid_scan_methods ||
		node->qual != NULL)
	{
		for (TupleTableSlot *row = ExecProcNode(node); !TupIsNull(row); row = ExecProcNode(node))
			count++;
		return count;
	}

	if (node->chgParam != NULL)
		ExecReScan(node);
	if (node->instrument != NULL)
		InstrStartNode(node->instrument);
	count = row_scan_count(rows_of((AcidScanState *) node), ((ScanState *) node)->ss_ScanTupleSlot);
	if (node->instrument != NULL)
		InstrStopNode(node->instrument, (double) count);
	return count;
}

static void
restart_scan(CustomScanState *node)
{
	AcidScanState *state = (AcidScanState *) node;

	if (state->rows != NULL)
	{
		if (node->ss.ps.chgParam != NULL)
			row_scan_forget_parameters(state->rows);
		row_scan_restart(state->rows);
	}
	ExecScanReScan(&node->ss);
}

static void
end_scan(CustomScanState *node)
{
	AcidScanState *state = (AcidScanState *) node;

	if (state->rows != NULL)
		row_scan_end(state->rows);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return sizeof(SharedScan);
}

static void
attach_shared(CustomScanState *node, shm_toc *toc, void *memory)
{
	AcidScanState *state = (AcidScanState *) node;

	state->shared = memory;
	state->request.shared = &state->shared->rows;
}

static void
initialize_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	SharedScan *shared = memset(memory, 0, sizeof(SharedScan));

	pg_atomic_init_u64(&shared->rows.next, 0);
	SpinLockInit(&shared->mutex);
	attach_shared(node, NULL, memory);
}

static void
reinitialize_shared(CustomScanState *node, ParallelContext *context, void *memory)
{
	pg_atomic_write_u64(&((SharedScan *) memory)->rows.next, 0);
	attach_shared(node, NULL, memory);
}

static void
move_counts(ScanCounts *to, ScanCounts *from)
{
	for (int level = 0; level < SCAN_LEVELS; level++)
	{
		to->read[level] += from->read[level];
		to->skipped[level] += from->skipped[level];
	}
	to->rows_rejected += from->rows_rejected;
	*from = (ScanCounts){0};
}

/* A worker that is cut short by a LIMIT may get here after the leader, and goes uncounted. */
static void
leave_shared(CustomScanState *node)
{
	AcidScanState *state = (AcidScanState *) node;
	SharedScan *shared = state->shared;

	if (shared == NULL)
		return;
	SpinLockAcquire(&shared->mutex);
	if (IsParallelWorker())
		move_counts(&shared->counts, &state->counts);
	else
		move_counts(&state->counts, &shared->counts);
	SpinLockRelease(&shared->mutex);
	state->shared = NULL;
	state->request.shared = NULL;
}

static void
explain_columns(const CustomScanState *node, ExplainState *explain)
{
	const Scan *plan = (const Scan *) node->ss.ps.plan;
	TupleDesc desc = RelationGetDescr(node->ss.ss_currentRelation);
	const bool *read = columns_in(plan, scan_conditions(plan), desc->natts);
	List *names = NIL;

	for (int i = 0; i < desc->natts; i++)
		if (read[i] && !TupleDescAttr(desc, i)->attisdropped)
			names =
				lappend(names, pstrdup(quote_identifier(NameStr(TupleDescAttr(desc, i)->attname))));
	if (names != NIL)
		ExplainPropertyList("Columns", names, explain);
}

static void
explain_counts(const ScanCounts *counts, ExplainState *explain)
{
	static const char *const names[SCAN_LEVELS] = {"Partitions", "Buckets", "Files", "Stripes",
												   "Row Groups"};

	for (int level = 0; level < SCAN_LEVELS; level++)
	{
		if (counts->read[level] + counts->skipped[level] == 0 && level != LEVEL_FILE)
			continue;
		ExplainPropertyInteger(psprintf("%s Read", names[level]), NULL, counts->read[level],
							   explain);
		if (counts->skipped[level] > 0 || explain->format != EXPLAIN_FORMAT_TEXT)
			ExplainPropertyInteger(psprintf("%s Skipped", names[level]), NULL,
								   counts->skipped[level], explain);
	}
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *explain)
{
	const AcidScanState *state = (const AcidScanState *) node;
	List *filters = ((const CustomScan *) node->ss.ps.plan)->custom_exprs;

	explain_columns(node, explain);
	if (filters != NIL)
	{
		List *context = set_deparse_context_plan(explain->deparse_cxt, node->ss.ps.plan, ancestors);

		ExplainPropertyText("Column Filter",
							deparse_expression((Node *) make_ands_explicit(filters), context,
											   explain->verbose, false),
							explain);
		if (explain->analyze)
			ExplainPropertyInteger("Rows Removed by Column Filter", NULL,
								   state->counts.rows_rejected, explain);
	}
	if (explain->analyze)
		explain_counts(&state->counts, explain);
}

static const CustomExecMethods exec_methods = {
	.CustomName = NODE_NAME,
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = execute_scan,
	.EndCustomScan = end_scan,
	.ReScanCustomScan = restart_scan,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = initialize_shared,
	.ReInitializeDSMCustomScan = reinitialize_shared,
	.InitializeWorkerCustomScan = attach_shared,
	.ShutdownCustomScan = leave_shared,
	.ExplainCustomScan = explain_scan,
};

static Node *
create_state(CustomScan *plan)
{
	AcidScanState *state = (AcidScanState *) newNode(sizeof(AcidScanState), T_CustomScanState);

	state->base.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods acid_scan_methods = {NODE_NAME, create_state};

void
custom_scan_init(void)
{
	RegisterCustomScanMethods(&acid_scan_methods);
}
