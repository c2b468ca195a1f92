/*
 * format.c
 *		The streams of each kind of column, and protocol buffers in arenas.
 */
#include "orc/format.h"

OrcLayout
orc_layout(OrcKind kind, bool dictionary)
{
	switch (kind)
	{
		case ORC_BOOLEAN:
			return (OrcLayout){.data = ORC_CODING_BITS};
		case ORC_BYTE:
		case ORC_UNION:
			return (OrcLayout){.data = ORC_CODING_BYTES};
		case ORC_SHORT:
		case ORC_INT:
		case ORC_LONG:
		case ORC_DATE:
			return (OrcLayout){.data = ORC_CODING_SIGNED};
		case ORC_FLOAT:
		case ORC_DOUBLE:
			return (OrcLayout){.data = ORC_CODING_RAW};
		case ORC_STRING:
		case ORC_VARCHAR:
		case ORC_CHAR:
		case ORC_BINARY:
			if (dictionary)
				return (OrcLayout){.data = ORC_CODING_UNSIGNED};
			return (OrcLayout){ORC_CODING_RAW, ORC_CODING_UNSIGNED, ORC_STREAM_LENGTH};
		case ORC_DECIMAL:
			return (OrcLayout){ORC_CODING_RAW, ORC_CODING_SIGNED, ORC_STREAM_SECONDARY};
		case ORC_TIMESTAMP:
		case ORC_TIMESTAMP_INSTANT:
			return (OrcLayout){ORC_CODING_SIGNED, ORC_CODING_UNSIGNED, ORC_STREAM_SECONDARY};
		case ORC_LIST:
		case ORC_MAP:
			return (OrcLayout){ORC_CODING_ABSENT, ORC_CODING_UNSIGNED, ORC_STREAM_LENGTH};
		case ORC_STRUCT:
			break;
	}
	return (OrcLayout){.data = ORC_CODING_ABSENT};
}

static void *
allocate_in_arena(void *arena, size_t size)
{
	return orc_arena_allocate(arena, size);
}

static void
leave_in_arena(void *arena, void *pointer)
{
	(void) arena;
	(void) pointer;
}

void *
orc_message_parse(OrcArena *arena, const ProtobufCMessageDescriptor *descriptor,
				  ProtobufCBinaryData bytes)
{
	/* protobuf-c holds nothing but this allocator's memory, so the allocator may jump out. */
	ProtobufCAllocator allocator = {allocate_in_arena, leave_in_arena, arena};
	void *message = NULL;

	/* It keeps some lengths in an int. */
	if (bytes.len <= INT32_MAX)
		message = protobuf_c_message_unpack(descriptor, &allocator, bytes.len, bytes.data);
	if (message == NULL)
		orc_fail(arena->env, ORC_CORRUPT, "malformed %s message", descriptor->short_name);
	return message;
}

void *
orc_message_create(OrcArena *arena, const ProtobufCMessageDescriptor *descriptor)
{
	void *message = orc_arena_allocate(arena, descriptor->sizeof_message);

	protobuf_c_message_init(descriptor, message);
	return message;
}

ProtobufCBinaryData
orc_message_pack(OrcArena *arena, const void *message)
{
	ProtobufCBinaryData bytes;

	bytes.data = orc_arena_allocate(arena, protobuf_c_message_get_packed_size(message));
	bytes.len = protobuf_c_message_pack(message, bytes.data);
	return bytes;
}
