/*
 * orc_host.h
 *		A host for the ORC library outside PostgreSQL: malloc, longjmp and files in memory.
 *		The unit tests, the fuzzer and orc_tool share it.
 */
#ifndef ACID_HIVE_TEST_ORC_HOST_H
#define ACID_HIVE_TEST_ORC_HOST_H

#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "orc/alloc.h"
#include "orc/reader.h"
#include "orc/writer.h"

typedef struct Host
{
	OrcPool pool; /* its env is the one to use; freeing it cleans up after a jump */
	jmp_buf *on_failure;
	OrcFailure failure;
	char message[256];
	uint64_t peak_memory;
	uint64_t checks;
	uint64_t cancel_at; /* the check for interrupts that jumps out, or 0 */
} Host;

typedef struct MemoryFile
{
	uint8_t *bytes;
	size_t size;
	size_t capacity;
	uint64_t calls; /* of read or append */
	uint64_t bytes_read;
} MemoryFile;

static inline void *
host_allocate(void *context, size_t size)
{
	Host *host = context;
	void *pointer = malloc(size);

	if (pointer == NULL)
		abort();
	host->peak_memory = ORC_MAX(host->peak_memory, host->pool.used + size);
	return pointer;
}

static inline void
host_release(void *context, void *pointer)
{
	(void) context;
	free(pointer);
}

static inline void
host_fail(void *context, OrcFailure failure, const char *message)
{
	Host *host = context;

	host->failure = failure;
	(void) snprintf(host->message, sizeof(host->message), "%s", message);
	if (host->on_failure)
		longjmp(*host->on_failure, 1);
	(void) fprintf(stderr, "%s\n", message);
	exit(EXIT_FAILURE);
}

static inline void
host_check_interrupts(void *context)
{
	Host *host = context;

	if (++host->checks == host->cancel_at)
		host_fail(host, ORC_LIMIT, "cancelled");
}

static inline const OrcEnv *
host_start(Host *host)
{
	*host = (Host){0};
	orc_pool_init(&host->pool,
				  &(OrcEnv){host, host_allocate, host_release, host_fail, host_check_interrupts},
				  UINT64_MAX);
	return &host->pool.env;
}

/* Runs the function, and returns false if the library jumped out of it. */
static inline bool
host_try(Host *host, void (*function)(const OrcEnv *env, void *argument), void *argument)
{
	jmp_buf on_failure;

	if (setjmp(on_failure) != 0)
	{
		host->on_failure = NULL;
		return false;
	}
	host->on_failure = &on_failure;
	function(&host->pool.env, argument);
	host->on_failure = NULL;
	return true;
}

/* A row of a vector that has no children, in the form that statistics use. */
static inline OrcBound
host_value(const OrcVector *vector, uint32_t row)
{
	OrcBound value = {
		.integer = vector->ints ? vector->ints[row] : 0,
		.nanos = vector->nanos ? vector->nanos[row] : 0,
		.real = vector->doubles ? vector->doubles[row] : 0,
		.wide = vector->wide ? vector->wide[row] : 0,
		.bytes = "",
	};

	if (vector->bytes)
		value.bytes = orc_vector_string(vector, row, &value.length);
	return value;
}

static inline void
memory_file_append(void *handle, const void *bytes, size_t size)
{
	MemoryFile *file = handle;

	if (file->bytes == NULL || size > file->capacity - file->size)
	{
		file->capacity = file->capacity * 2 + size + 1;
		file->bytes = realloc(file->bytes, file->capacity); /* NOLINT: there is no going on */
		if (file->bytes == NULL)
			abort();
	}
	memcpy(file->bytes + file->size, bytes, size);
	file->size += size;
	file->calls++;
}

static inline void
memory_file_read(void *handle, uint64_t offset, void *bytes, size_t size)
{
	MemoryFile *file = handle;

	/* Whatever a file says, the library must not ask for what lies outside it. */
	if (offset > file->size || size > file->size - offset)
		abort();
	memcpy(bytes, file->bytes + offset, size);
	file->calls++;
	file->bytes_read += size;
}

static inline OrcReader *
memory_file_reader(const OrcEnv *env, MemoryFile *file)
{
	return orc_reader_open(env, &(OrcSource){file, file->size, memory_file_read});
}

static inline OrcWriter *
memory_file_writer(const OrcEnv *env, MemoryFile *file, const OrcType *type,
				   OrcCompression compression)
{
	return orc_writer_open(env, &(OrcSink){file, memory_file_append}, type,
						   (OrcChunking){compression, ORC_CHUNK_SIZE, ORC_ROW_GROUP_ROWS});
}

#endif
