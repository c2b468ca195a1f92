/*
 * fuzz_orc_file.c
 *		Any bytes give rows or a failure, and rows that were read survive being written again.
 *
 * The corpus directory is seeded with files from our own writer.
 */
#include "../tools/orc_sample.h"

#include <limits.h>
#include <sys/stat.h>

#define SEEDS 120
#define REWRITTEN_ROWS 700
#define REWRITTEN_MEMORY (1 << 20)

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Mostly uncompressed, where a changed byte reaches the decoders; a few have two row groups. */
static MemoryFile
make_seed(const OrcEnv *env, uint32_t seed)
{
	Sample sample = sample_start(env, seed);
	OrcKind kind = (OrcKind) (seed % (ORC_TIMESTAMP_INSTANT + 1));
	OrcType *type = seed % 40 == 0 ? sample_every_kind(&sample) : sample_type(&sample, kind, 2);
	OrcVector *first;
	const OrcVector *stripes[2];

	orc_type_number(type);
	first = sample_vector(&sample, type, seed % 40 == 0 ? 20 : 1 + sample_below(&sample, 150));
	while (seed % 7 == 1 && first->count < ORC_ROW_GROUP_ROWS)
		orc_vector_append_null(env, first);
	for (int i = 0; i < 5; i++)
		sample_append(&sample, first);
	stripes[0] = first;
	stripes[1] = sample_vector(&sample, type, sample_below(&sample, 3));
	return sample_file(env, seed % 3 == 0 ? sample_compressions[seed % 5] : ORC_NONE, stripes, 2);
}

static void
write_seeds(const char *directory)
{
	for (uint32_t seed = 0; seed < SEEDS; seed++)
	{
		Host host;
		MemoryFile content = make_seed(host_start(&host), seed);
		char path[PATH_MAX];
		FILE *file;

		(void) snprintf(path, sizeof(path), "%s/seed-%u", directory, seed);
		file = fopen(path, "wb");
		if (file == NULL || fwrite(content.bytes, content.size, 1, file) != 1 || fclose(file) != 0)
			abort();
		free(content.bytes);
		orc_pool_free(&host.pool);
	}
}

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	struct stat status;

	if (stat((*argv)[*argc - 1], &status) == 0 && S_ISDIR(status.st_mode))
		write_seeds((*argv)[*argc - 1]);
	return 0;
}

/* The file was just explored, so nothing here may fail. */
static void
rewrite(const OrcEnv *env, void *file)
{
	OrcReader *reader = memory_file_reader(env, file);
	const OrcFileInfo *info = orc_reader_info(reader);
	uint32_t rows = info->stripe_count > 0 ? ORC_MIN(info->stripe_starts[1], REWRITTEN_ROWS) : 0;
	const OrcVector *original;
	const OrcVector *again;
	MemoryFile copy;

	if (rows == 0)
		return;
	original = orc_cursor_read(orc_cursor_open(reader, info->type), 0, rows);
	copy = sample_file(env, info->compression, &original, 1);
	reader = memory_file_reader(env, &copy);
	again = orc_cursor_read(orc_cursor_open(reader, orc_reader_info(reader)->type), 0, rows);
	for (uint32_t row = 0; row < rows; row++)
		if (!rows_are_equal(original, row, again, row))
			abort();
	free(copy.bytes);
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	MemoryFile file = {.bytes = (uint8_t *) bytes, .size = size};
	Host host;

	host_start(&host);
	if (host_try(&host, explore_file, &file))
	{
		if (host.pool.used != 0 ||
			(host.peak_memory < REWRITTEN_MEMORY && !host_try(&host, rewrite, &file)))
			abort();
	}
	orc_pool_free(&host.pool);
	return 0;
}
