/*
 * cursors.c
 *		Knows whether a cursor that reads one of our tables is open.
 *
 * ThereAreNoReadyPortals will not do: when it finds one, it leaves a scan of its hash table open.
 */
#include "postgres.h"

#include "tcop/pquery.h"
#include "utils/memutils.h"

#include "table/read/cursors.h"

static List *portal_names = NIL;

/* A portal has no query before it has started, nor once it is held past its transaction. */
static bool
is_open(const char *name)
{
	Portal portal = GetPortalByName(name);

	return portal != NULL && portal->queryDesc != NULL;
}

bool
cursors_are_open(void)
{
	ListCell *cell;

	foreach(cell, portal_names)
	{
		if (is_open(lfirst(cell)))
			continue;
		pfree(lfirst(cell));
		portal_names = foreach_delete_current(portal_names, cell);
	}
	return portal_names != NIL;
}

void
note_starting_cursor(void)
{
	MemoryContext caller;

	if (ActivePortal == NULL || ActivePortal->status != PORTAL_DEFINED ||
		ActivePortal->name[0] == '\0')
		return;
	(void) cursors_are_open();
	caller = MemoryContextSwitchTo(TopMemoryContext);
	portal_names = lappend(portal_names, pstrdup(ActivePortal->name));
	MemoryContextSwitchTo(caller);
}
