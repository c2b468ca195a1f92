/*
 * template.c
 *		Refuses CREATE DATABASE from a template whose tables' files the copy would share.
 *
 * The statement can run in any database, so this looks at the warehouse and not at the catalog.
 */
#include "postgres.h"

#include "catalog/objectaccess.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "storage/fd.h"
#include "tcop/utility.h"
#include "utils/builtins.h"

#include "table/ddl/template.h"
#include "table/store/warehouse.h"

static ProcessUtility_hook_type next_process_utility = NULL;
static object_access_hook_type next_object_access = NULL;

/* Of the latest CREATE DATABASE */
static NameData template_name;

static bool
has_table_directories(Oid database, bool shared)
{
	char *path = database_directory(database, shared);
	DIR *directory = AllocateDir(path);
	const struct dirent *entry;
	bool found = false;
	Oid storage_id;

	if (directory == NULL && errno == ENOENT)
		return false;
	while (!found && (entry = ReadDir(directory, path)) != NULL)
		found = parse_storage_directory_name(entry->d_name, &storage_id);
	FreeDir(directory);
	return found;
}

/* By now PostgreSQL has locked the template and seen its last session leave. */
static void
check_template(void)
{
	Oid template = get_database_oid(NameStr(template_name), false);

	if (has_table_directories(template, false) ||
		(shared_warehouse() != NULL && has_table_directories(template, true)))
		ereport(ERROR,
				(errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				 errmsg("cannot copy database \"%s\" because it has files of acid_hive tables",
						NameStr(template_name)),
				 errdetail("A dropped table counts until the cleaner has removed it."),
				 errhint("Copy the database with pg_dump and pg_restore.")));
}

static pg_attribute_hot void
object_access(ObjectAccessType access, Oid class_id, Oid object_id, int sub_id, void *argument)
{
	if (access == OAT_POST_CREATE && class_id == DatabaseRelationId)
		check_template();
	if (next_object_access != NULL)
		next_object_access(access, class_id, object_id, sub_id, argument);
}

static void
note_template(const CreatedbStmt *stmt)
{
	ListCell *cell;

	namestrcpy(&template_name, "template1");
	foreach(cell, stmt->options)
	{
		DefElem *option = lfirst_node(DefElem, cell);

		if (strcmp(option->defname, "template") == 0 && option->arg != NULL)
			namestrcpy(&template_name, defGetString(option));
	}
}

static void
process_utility(PlannedStmt *planned, const char *text, bool read_only_tree,
				ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
				DestReceiver *dest, QueryCompletion *completion)
{
	if (IsA(planned->utilityStmt, CreatedbStmt))
		note_template((const CreatedbStmt *) planned->utilityStmt);
	next_process_utility(planned, text, read_only_tree, context, params, environment, dest,
						 completion);
}

void
template_hooks_init(void)
{
	next_process_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
	next_object_access = object_access_hook;
	object_access_hook = object_access;
}
