/*
 * alloc.c
 *		Failures, pools, arenas and buffers.
 */
#include "orc/alloc.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ARENA_BLOCK 496
#define LARGEST_ARENA_BLOCK 65536
#define SMALLEST_BUFFER 48

typedef struct OrcArenaBlock
{
	struct OrcArenaBlock *next;
	size_t size;
	uint8_t bytes[];
} OrcArenaBlock;

void
orc_fail(const OrcEnv *env, OrcFailure failure, const char *format, ...)
{
	char message[256];
	va_list arguments;

	va_start(arguments, format);
	(void) vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	env->fail(env->context, failure, message);
	abort(); /* the host broke its promise not to return */
}

void *
orc_allocate_zero(const OrcEnv *env, size_t size)
{
	return memset(orc_allocate(env, size), 0, size);
}

void *
orc_reallocate(const OrcEnv *env, void *pointer, size_t keep, size_t size)
{
	void *result = orc_allocate(env, size);

	if (pointer)
		memcpy(result, pointer, keep);
	orc_release(env, pointer);
	return result;
}

static void *
pool_allocate(void *context, size_t size)
{
	OrcPool *pool = context;
	OrcPoolLink *link;

	if (size > pool->limit - pool->used)
		orc_fail(&pool->host, ORC_LIMIT,
				 "file needs more than the %" PRIu64 " MB of memory allowed for its size",
				 pool->limit >> 20);
	link = orc_allocate(&pool->host, sizeof(OrcPoolLink) + size);
	link->size = size;
	link->previous = &pool->allocations;
	link->next = pool->allocations.next;
	link->previous->next = link;
	link->next->previous = link;
	pool->used += size;
	return link + 1;
}

static void
pool_release(void *context, void *pointer)
{
	OrcPool *pool = context;
	OrcPoolLink *link = (OrcPoolLink *) pointer - 1;

	link->previous->next = link->next;
	link->next->previous = link->previous;
	pool->used -= link->size;
	orc_release(&pool->host, link);
}

static void
pool_fail(void *context, OrcFailure failure, const char *message)
{
	const OrcPool *pool = context;

	pool->host.fail(pool->host.context, failure, message);
}

static void
pool_check_interrupts(void *context)
{
	const OrcPool *pool = context;

	orc_check_interrupts(&pool->host);
}

void
orc_pool_init(OrcPool *pool, const OrcEnv *host, uint64_t limit)
{
	pool->env = (OrcEnv){pool, pool_allocate, pool_release, pool_fail, pool_check_interrupts};
	pool->host = *host;
	pool->allocations = (OrcPoolLink){&pool->allocations, &pool->allocations, 0};
	pool->used = 0;
	pool->limit = limit;
}

void
orc_pool_free(OrcPool *pool)
{
	OrcPoolLink *link = pool->allocations.next;

	while (link != &pool->allocations)
	{
		OrcPoolLink *next = link->next;

		orc_release(&pool->host, link);
		link = next;
	}
}

static OrcArenaBlock *
create_block(const OrcEnv *env, size_t size, OrcArenaBlock *next)
{
	OrcArenaBlock *block = orc_allocate(env, sizeof(OrcArenaBlock) + size);

	/* Parsing a message allocates as it goes, which makes this its chance to be cancelled. */
	orc_check_interrupts(env);
	block->next = next;
	block->size = size;
	return block;
}

void *
orc_arena_allocate(OrcArena *arena, size_t size)
{
	OrcArenaBlock *block = arena->blocks;

	size = (size + 7) & ~(size_t) 7;
	if (block == NULL || size > block->size - arena->used)
	{
		size_t usual = block ? ORC_MIN(block->size * 2, LARGEST_ARENA_BLOCK) : FIRST_ARENA_BLOCK;

		/* A large object gets a block of its own, so that the current one is not given up. */
		if (block && size > LARGEST_ARENA_BLOCK / 8)
		{
			block->next = create_block(arena->env, size, block->next);
			return block->next->bytes;
		}
		block = arena->blocks = create_block(arena->env, ORC_MAX(usual, size), block);
		arena->used = 0;
	}
	arena->used += size;
	return block->bytes + arena->used - size;
}

void *
orc_arena_allocate_zero(OrcArena *arena, size_t size)
{
	return memset(orc_arena_allocate(arena, size), 0, size);
}

char *
orc_arena_copy_string(OrcArena *arena, const char *string)
{
	size_t size = strlen(string) + 1;

	return memcpy(orc_arena_allocate(arena, size), string, size);
}

void
orc_arena_reset(OrcArena *arena)
{
	while (arena->blocks && arena->blocks->next)
	{
		OrcArenaBlock *block = arena->blocks->next;

		arena->blocks->next = block->next;
		orc_release(arena->env, block);
	}
	arena->used = 0;
}

void
orc_arena_free(OrcArena *arena)
{
	orc_arena_reset(arena);
	orc_release(arena->env, arena->blocks);
	arena->blocks = NULL;
}

void
orc_buffer_grow(const OrcEnv *env, OrcBuffer *buffer, size_t extra)
{
	size_t capacity = ORC_MAX(buffer->capacity * 2, SMALLEST_BUFFER);

	capacity = ORC_MAX(capacity, buffer->size + extra);
	buffer->bytes = orc_reallocate(env, buffer->bytes, buffer->size, capacity + ORC_SLACK);
	buffer->capacity = capacity;
}

void
orc_buffer_append(const OrcEnv *env, OrcBuffer *buffer, const void *bytes, size_t size)
{
	memcpy(orc_buffer_reserve(env, buffer, size), bytes, size);
	buffer->size += size;
}

void
orc_buffer_free(const OrcEnv *env, OrcBuffer *buffer)
{
	orc_release(env, buffer->bytes);
	*buffer = (OrcBuffer){0};
}
