/*
 * alloc.h
 *		Failures and memory inside the library, all on top of the host's OrcEnv.
 */
#ifndef ACID_HIVE_ORC_ALLOC_H
#define ACID_HIVE_ORC_ALLOC_H

#include "orc/orc.h"

#define ORC_MIN(a, b) ((a) < (b) ? (a) : (b))
#define ORC_MAX(a, b) ((a) > (b) ? (a) : (b))
#define ORC_LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))

extern _Noreturn void orc_fail(const OrcEnv *env, OrcFailure failure, const char *format, ...)
	__attribute__((format(printf, 3, 4), cold));

static inline void
orc_check_interrupts(const OrcEnv *env)
{
	env->check_interrupts(env->context);
}

static inline void *
orc_allocate(const OrcEnv *env, size_t size)
{
	return env->allocate(env->context, size);
}

static inline void
orc_release(const OrcEnv *env, void *pointer)
{
	if (pointer)
		env->release(env->context, pointer);
}

extern void *orc_allocate_zero(const OrcEnv *env, size_t size);
/* Moves the first "keep" bytes of an allocation, which may be NULL, into a new one. */
extern void *orc_reallocate(const OrcEnv *env, void *pointer, size_t keep, size_t size);

/*
 * A pool is an environment that stays under a limit and can free all that it gave out.  It must
 * not move once it is initialized.
 */
typedef struct OrcPoolLink
{
	struct OrcPoolLink *previous;
	struct OrcPoolLink *next;
	uint64_t size;
} OrcPoolLink;

typedef struct OrcPool
{
	OrcEnv env;
	OrcEnv host;
	OrcPoolLink allocations;
	uint64_t used;
	uint64_t limit;
} OrcPool;

extern void orc_pool_init(OrcPool *pool, const OrcEnv *host, uint64_t limit);
extern void orc_pool_free(OrcPool *pool);

/* An arena serves many small objects that end together. */
typedef struct OrcArena
{
	const OrcEnv *env;
	struct OrcArenaBlock *blocks; /* the first is being handed out */
	size_t used;				  /* of the first */
} OrcArena;

extern void *orc_arena_allocate(OrcArena *arena, size_t size);
extern void *orc_arena_allocate_zero(OrcArena *arena, size_t size);
extern char *orc_arena_copy_string(OrcArena *arena, const char *string);
/* Ends all objects and keeps one block for the next ones. */
extern void orc_arena_reset(OrcArena *arena);
extern void orc_arena_free(OrcArena *arena);

/* Buffers have this many bytes past their capacity, so that a word may overhang the data. */
#define ORC_SLACK 16

typedef struct OrcBuffer
{
	uint8_t *bytes;
	size_t size;
	size_t capacity;
} OrcBuffer;

extern void orc_buffer_grow(const OrcEnv *env, OrcBuffer *buffer, size_t extra);
extern void orc_buffer_append(const OrcEnv *env, OrcBuffer *buffer, const void *bytes, size_t size);
extern void orc_buffer_free(const OrcEnv *env, OrcBuffer *buffer);

/* Makes room for "extra" more bytes and returns where they go.  The size does not change. */
static inline uint8_t *
orc_buffer_reserve(const OrcEnv *env, OrcBuffer *buffer, size_t extra)
{
	if (buffer->bytes == NULL || extra > buffer->capacity - buffer->size)
		orc_buffer_grow(env, buffer, extra);
	return buffer->bytes + buffer->size;
}

#endif
