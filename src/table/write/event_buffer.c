/*
 * event_buffer.c
 *		The events that will make up a file's next stripe.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/pg_list.h"

#include "table/host.h"
#include "table/values/byte_buffer.h"
#include "table/write/event_buffer.h"
#include "table/write/spill.h"

void
event_buffer_init(EventBuffer *buffer, const OrcType *type)
{
	*buffer = (EventBuffer){.type = type, .batch_capacity = 2};
	buffer->batches = palloc_array(BufferedBatch, buffer->batch_capacity);

	/* Small blocks, because a load may fill thousands of buffers evenly. */
	buffer->memory = AllocSetContextCreate(CurrentMemoryContext, "acid_hive event buffer", 0,
										   ALLOCSET_SMALL_INITSIZE, (Size) 64 * 1024);
}

static BufferedBatch *
last_batch(const EventBuffer *buffer)
{
	return buffer->batch_count > 0 ? &buffer->batches[buffer->batch_count - 1] : NULL;
}

static void
drop_half_row(EventBuffer *buffer)
{
	BufferedBatch *last = last_batch(buffer);

	if (buffer->row_is_open && last != NULL && last->events != NULL)
		orc_vector_truncate(last->events, last->rows);
	buffer->row_is_open = false;
}

static void
reserve_whole_batch(const OrcEnv *env, OrcVector *vector)
{
	orc_vector_reserve(env, vector, BATCH_ROWS);
	if (vector->type->kind == ORC_STRUCT)
		for (uint32 i = 0; i < vector->type->child_count; i++)
			reserve_whole_batch(env, vector->children[i]);
}

static BufferedBatch *
add_batch(EventBuffer *buffer)
{
	const BufferedBatch *last = last_batch(buffer);
	OrcVector *events;

	if (buffer->env == NULL)
		buffer->env = host_env(buffer->memory, NULL);
	if (buffer->spare_vectors != NIL)
	{
		events = llast(buffer->spare_vectors);
		buffer->spare_vectors = list_delete_last(buffer->spare_vectors);
		orc_vector_reset(events);
	}
	else
	{
		events = orc_vector_create(buffer->env, buffer->type);
		if (last != NULL && last->events != NULL)
			reserve_whole_batch(buffer->env, events);
	}

	if (buffer->batch_count == buffer->batch_capacity)
	{
		buffer->batches =
			repalloc_array(buffer->batches, BufferedBatch, (Size) 2 * buffer->batch_capacity);
		buffer->batch_capacity *= 2;
	}
	buffer->batches[buffer->batch_count++] =
		(BufferedBatch){.first = buffer->rows, .events = events};
	return last_batch(buffer);
}

OrcVector *
event_buffer_begin_row(EventBuffer *buffer)
{
	BufferedBatch *batch = last_batch(buffer);

	if (unlikely(buffer->row_is_open))
		drop_half_row(buffer);
	if (unlikely(batch == NULL || batch->events == NULL || batch->rows == BATCH_ROWS))
		batch = add_batch(buffer);
	buffer->row_is_open = true;
	return batch->events;
}

void
event_buffer_truncate(EventBuffer *buffer, uint32 rows)
{
	BufferedBatch *last;

	drop_half_row(buffer);
	while ((last = last_batch(buffer)) != NULL && last->first >= rows)
	{
		if (last->events != NULL)
			orc_vector_free(buffer->env, last->events);
		buffer->spilled_size -= last->spill_size;
		buffer->batch_count--;
	}
	if (last != NULL)
	{
		last->rows = rows - last->first;
		if (last->events != NULL)
			orc_vector_truncate(last->events, last->rows);
	}
	buffer->rows = rows;
}

static void
free_vectors(EventBuffer *buffer)
{
	buffer->env = NULL;
	buffer->spare_vectors = NIL;
	MemoryContextReset(buffer->memory);
}

void
event_buffer_clear(EventBuffer *buffer, bool keep_memory)
{
	int batch_count = buffer->batch_count;
	MemoryContext caller;

	buffer->batch_count = 0;
	buffer->rows = 0;
	buffer->spilled_size = 0;
	if (!keep_memory)
	{
		free_vectors(buffer);
		return;
	}
	caller = MemoryContextSwitchTo(buffer->memory);
	for (int i = 0; i < batch_count; i++)
		if (buffer->batches[i].events != NULL)
			buffer->spare_vectors = lappend(buffer->spare_vectors, buffer->batches[i].events);
	MemoryContextSwitchTo(caller);
}

static void
put_bytes(void *image, void *bytes, size_t size)
{
	byte_buffer_append(image, bytes, size);
}

void
event_buffer_spill(EventBuffer *buffer)
{
	ByteBuffer image = {.memory = CurrentMemoryContext};

	event_buffer_truncate(buffer, buffer->rows);
	for (int i = 0; i < buffer->batch_count; i++)
	{
		BufferedBatch *batch = &buffer->batches[i];

		if (batch->events == NULL)
			continue;
		CHECK_FOR_INTERRUPTS();
		image.size = 0;
		orc_vector_save(batch->events, put_bytes, &image);
		batch->spill_offset = spill_append(image.data, image.size);
		batch->spill_size = image.size;
		batch->events = NULL;
		buffer->spilled_size += image.size;
	}
	byte_buffer_free(&image);
	free_vectors(buffer);
}

const BufferedBatch *
event_buffer_find(const EventBuffer *buffer, uint32 position)
{
	int low = 0;
	int high = buffer->batch_count - 1;

	Assert(position < buffer->rows);
	while (low < high)
	{
		int middle = (low + high + 1) / 2;

		if (buffer->batches[middle].first <= position)
			low = middle;
		else
			high = middle - 1;
	}
	return &buffer->batches[low];
}

static void
take_bytes(void *cursor, void *bytes, size_t size)
{
	if (size > 0)
		memcpy(bytes, *(char **) cursor, size);
	*(char **) cursor += size;
}

const OrcVector *
event_buffer_load(EventBuffer *buffer, const BufferedBatch *batch, const OrcEnv *env)
{
	OrcVector *events;
	char *image;
	char *cursor;

	if (batch->events != NULL)
		return batch->events;

	cursor = image = env->allocate(env->context, batch->spill_size);
	spill_read(batch->spill_offset, image, batch->spill_size);
	events = orc_vector_create(env, buffer->type);
	orc_vector_load(env, events, take_bytes, &cursor);
	orc_vector_truncate(events, batch->rows);
	env->release(env->context, image);
	return events;
}
