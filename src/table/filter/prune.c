/*
 * prune.c
 *		Decides which of a scan's conditions can be tried early, and from them which partitions it
 *		can leave out.
 *
 * An early condition also meets the values of rows that are deleted, hidden by row security or
 * rejected by an earlier condition.  So it may give them only to functions that neither reveal them
 * nor fail on them.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "optimizer/restrictinfo.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "common/compat.h"
#include "table/filter/prune.h"
#include "table/keys.h"

typedef struct ClauseRules
{
	Index varno;
	const KeyColumns *key;
	bool allow_exec_params;
} ClauseRules;

struct PartitionFilter
{
	KeyColumns key;
	ExprState *condition;
	TupleTableSlot *slot;
	ExprContext *parameters; /* the caller's */
	ExprContext *econtext;	 /* our own, so that resetting it frees nothing of the caller's */
};

/* Not marked leakproof, but whether they fail does not depend on this one argument. */
static const struct
{
	Oid function;
	int argument;
} harmless_functions[] = {{F_TEXTLIKE, 0},
						  {F_TEXTNLIKE, 0},
						  {F_TEXTICLIKE, 0},
						  {F_TEXTICNLIKE, 0},
						  {F_BPCHARLIKE, 0},
						  {F_BPCHARNLIKE, 0},
						  {F_TEXT_BPCHAR, 0},
						  {F_LOWER_TEXT, 0},
						  {F_UPPER_TEXT, 0},
						  {F_LENGTH_TEXT, 0},
						  {F_LEFT, 0},
						  {F_RIGHT, 0},
						  {F_SUBSTR_TEXT_INT4, 0},
						  {F_SUBSTR_TEXT_INT4_INT4, 0},
						  {F_SUBSTRING_TEXT_INT4, 0},
						  {F_SUBSTRING_TEXT_INT4_INT4, 0},
						  {F_INT2MOD, 0},
						  {F_INT4MOD, 0},
						  {F_INT8MOD, 0},
						  {F_EXTRACT_TEXT_DATE, 1}};

/* Does it need a row, or something that only a running plan has? */
static bool
is_variable(Node *node, ClauseRules *rules)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Param:
			return ((Param *) node)->paramkind != PARAM_EXTERN &&
				   !(((Param *) node)->paramkind == PARAM_EXEC && rules->allow_exec_params);
		case T_Var:
		case T_PlaceHolderVar:
		case T_CurrentOfExpr:
		case T_SubLink:
		case T_SubPlan:
		case T_AlternativeSubPlan:
			return true;
		default:
			return expression_tree_walker(node, is_variable, rules);
	}
}

/* LIKE fails on a pattern that ends in its escape, but only for the values that match that far. */
static bool
is_sound_pattern(Node *pattern)
{
	text *value;

	if (!IsA(pattern, Const) || ((Const *) pattern)->constisnull)
		return false;
	value = DatumGetTextPP(((Const *) pattern)->constvalue);
	return VARSIZE_ANY_EXHDR(value) == 0 ||
		   VARDATA_ANY(value)[VARSIZE_ANY_EXHDR(value) - 1] != '\\';
}

static bool
is_harmless_call(Oid function, List *arguments, ClauseRules *rules)
{
	if (get_func_leakproof(function))
		return true;
	for (size_t i = 0; i < lengthof(harmless_functions); i++)
	{
		List *others;

		if (harmless_functions[i].function != function)
			continue;
		if (get_func_rettype(function) == BOOLOID)
			return is_sound_pattern(lsecond(arguments));
		others = list_delete_nth_cell(list_copy(arguments), harmless_functions[i].argument);
		return !is_variable((Node *) others, rules);
	}
	return false;
}

/* Only a superuser can put an operator in a family, and sorting applies it to any value. */
static bool
is_btree_comparison(Oid operator_id)
{
	Oid left;
	Oid right;
	Oid family;

	op_input_types(operator_id, &left, &right);

	if (!OidIsValid(left))
		return false; /* a prefix operator */

	/* Records and their containers fail on a part without an order, if they get as far as it. */
	if (left == RECORDOID || (IsPolymorphicType(left) && left != ANYENUMOID))
		return false;

	family = lookup_type_cache(left, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	if (!OidIsValid(family))
		return false;
	if (op_in_opfamily(operator_id, family))
		return true;
	/* Anyone can call an operator the negator of another, so trust only a built-in "<>". */
	return operator_id < FirstNormalObjectId && op_in_opfamily(get_negator(operator_id), family);
}

static bool
is_harmless_operator(Oid operator_id, List *arguments, ClauseRules *rules)
{
	return is_btree_comparison(operator_id) ||
		   is_harmless_call(get_opcode(operator_id), arguments, rules);
}

static bool
are_btree_comparisons(List *operator_ids)
{
	ListCell *cell;

	foreach(cell, operator_ids)
		if (!is_btree_comparison(lfirst_oid(cell)))
			return false;
	return true;
}

/* A filter is tried on NULL, whether or not a row has it, so COALESCE no longer guards these. */
static bool
are_plain_fallbacks(List *arguments)
{
	ListCell *cell;

	for_each_from(cell, arguments, 1)
	{
		Node *argument = lfirst(cell);

		if (!IsA(argument, Const) && !IsA(argument, Var) &&
			!(IsA(argument, Param) && ((Param *) argument)->paramkind == PARAM_EXTERN))
			return false;
	}
	return true;
}

/* Can this one node be given values that no query should see? */
static bool
is_harmless_node(Node *node, ClauseRules *rules)
{
	switch (nodeTag(node))
	{
		case T_Var:
		{
			Var *var = (Var *) node;

			return (Index) var->varno == rules->varno && var->varlevelsup == 0 &&
				   key_has_column(rules->key, var->varattno);
		}
		case T_OpExpr:
		case T_DistinctExpr:
		case T_NullIfExpr:
			return is_harmless_operator(((OpExpr *) node)->opno, ((OpExpr *) node)->args, rules);
		case T_ScalarArrayOpExpr:
		{
			Oid operator_id = ((ScalarArrayOpExpr *) node)->opno;

			return is_btree_comparison(operator_id) || get_func_leakproof(get_opcode(operator_id));
		}
		case T_FuncExpr:
			return is_harmless_call(((FuncExpr *) node)->funcid, ((FuncExpr *) node)->args, rules);
		case T_ArrayExpr:
			return !((ArrayExpr *) node)->multidims;
		case T_CoalesceExpr:
			return are_plain_fallbacks(((CoalesceExpr *) node)->args);
		case T_RowCompareExpr:
			return are_btree_comparisons(((RowCompareExpr *) node)->opnos);
		case T_List:
		case T_BoolExpr:
		case T_BooleanTest:
		case T_NullTest:
		case T_RelabelType:
			return true;
		default:
			return false;
	}
}

static bool
is_unsafe(Node *node, ClauseRules *rules)
{
	if (!is_variable(node, rules))
		return false;
	return !is_harmless_node(node, rules) || expression_tree_walker(node, is_unsafe, rules);
}

/*
 * The clause itself if it is safe, or else a safe one that it implies, or NULL: from
 * "(p = 1 AND a = 2) OR p = 3" comes "p = 1 OR p = 3".
 */
static Expr *
implied_clause(Expr *clause, ClauseRules *rules)
{
	List *parts = NIL;
	ListCell *cell;

	check_stack_depth();
	if (!is_unsafe((Node *) clause, rules) && !contain_volatile_functions((Node *) clause))
		return clause;
	if (!is_andclause(clause) && !is_orclause(clause))
		return NULL;

	foreach(cell, ((BoolExpr *) clause)->args)
	{
		Expr *part = implied_clause(lfirst(cell), rules);

		if (part != NULL)
			parts = lappend(parts, part);
		else if (is_orclause(clause))
			return NULL;
	}
	if (parts == NIL)
		return NULL;
	return is_orclause(clause) ? make_orclause(parts) : make_ands_explicit(parts);
}

List *
partition_clauses(List *clauses, Index varno, const KeyColumns *key, bool allow_exec_params)
{
	ClauseRules rules = {varno, key, allow_exec_params};
	List *usable = NIL;
	ListCell *cell;

	if (key->count == 0)
		return NIL;
	foreach(cell, clauses)
	{
		Expr *clause = implied_clause(lfirst(cell), &rules);

		if (clause != NULL && contain_var_clause((Node *) clause))
			usable = lappend(usable, clause);
	}
	return usable;
}

AttrNumber
first_column(Expr *clause)
{
	List *variables = pull_var_clause((Node *) clause, PVC_RECURSE_PLACEHOLDERS);

	return variables != NIL ? linitial_node(Var, variables)->varattno : InvalidAttrNumber;
}

bool
is_column_clause(RestrictInfo *restriction, RelOptInfo *rel)
{
	Expr *clause = restriction->clause;
	KeyColumns column = {1, {first_column(clause)}};
	ClauseRules rules = {rel->relid, &column, true};

	/* Even a call that fails on every value would tell that a hidden row had got as far as it. */
	if (!restriction_is_securely_promotable(restriction, rel))
		return false;
	return column.attnums[0] > 0 && !is_unsafe((Node *) clause, &rules) &&
		   !contain_volatile_functions((Node *) clause);
}

PartitionFilter *
partition_filter_create(Relation rel, const KeyColumns *key, List *clauses, PlanState *parent,
						ExprContext *econtext)
{
	PartitionFilter *filter = palloc(sizeof(PartitionFilter));

	/* The planner's clauses may not have their operators' functions filled in yet. */
	clauses = copyObject(clauses);
	fix_opfuncids((Node *) clauses);

	filter->key = *key;
	filter->condition = ExecInitQual(clauses, parent);
	/* A copy of the descriptor is not pinned, so the filter needs no cleanup. */
	filter->slot = MakeTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(rel)), &TTSOpsVirtual);
	filter->parameters = econtext;
	filter->econtext = CreateStandaloneExprContext();
	filter->econtext->ecxt_scantuple = filter->slot;
	return filter;
}

bool
partition_filter_accepts(PartitionFilter *filter, const char *partition)
{
	ExprContext *econtext = filter->econtext;
	TupleTableSlot *slot = filter->slot;
	MemoryContext caller;

	CHECK_FOR_INTERRUPTS();
	if (filter->condition == NULL)
		return true;

	if (filter->parameters != NULL)
	{
		econtext->ecxt_param_list_info = filter->parameters->ecxt_param_list_info;
		econtext->ecxt_param_exec_vals = filter->parameters->ecxt_param_exec_vals;
		/* An InitPlan that runs on our behalf leaves its result here. */
		econtext->ecxt_per_query_memory = filter->parameters->ecxt_per_query_memory;
	}

	ExecStoreAllNullTuple(slot);
	caller = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	partition_values(partition, slot->tts_tupleDescriptor, &filter->key, slot->tts_values,
					 slot->tts_isnull);
	MemoryContextSwitchTo(caller);
	return ExecQualAndReset(filter->condition, econtext);
}
