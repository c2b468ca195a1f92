/*
 * identity.c
 *		The type of a file of events.
 */
#include "layout/identity.h"

#include <strings.h>

static const struct
{
	const char *name;
	OrcKind kind;
} event_fields[EVENT_FIELD_COUNT] = {
	[EVENT_OPERATION] = {"operation", ORC_INT},
	[EVENT_WRITE_ID] = {"originalTransaction", ORC_LONG},
	[EVENT_BUCKET] = {"bucket", ORC_INT},
	[EVENT_ROW_ID] = {"rowId", ORC_LONG},
	[EVENT_CURRENT_WRITE_ID] = {"currentTransaction", ORC_LONG},
	[EVENT_ROW] = {"row", ORC_STRUCT},
};

OrcType *
event_type_create(const OrcEnv *env, OrcType *row)
{
	OrcType *event = orc_type_create(env, ORC_STRUCT);

	for (int i = 0; i < EVENT_FIELD_COUNT; i++)
		orc_type_add_child(env, event, event_fields[i].name,
						   i == EVENT_ROW ? row : orc_type_create(env, event_fields[i].kind));
	orc_type_number(event);
	return event;
}

bool
is_event_type(const OrcType *type)
{
	if (type->kind != ORC_STRUCT || type->child_count != EVENT_FIELD_COUNT)
		return false;
	for (int i = 0; i < EVENT_FIELD_COUNT; i++)
	{
		const OrcType *field = type->children[i];

		/* Hive 3.1's query-based compactor wrote the names in lower case. */
		if (field->kind != event_fields[i].kind ||
			strcasecmp(field->name, event_fields[i].name) != 0)
			return false;
	}
	return true;
}
