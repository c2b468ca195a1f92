/*
 * orc_sample.h
 *		Seeded random types and vectors, and their comparison, for the unit tests and the fuzzer.
 */
#ifndef ACID_HIVE_TEST_ORC_SAMPLE_H
#define ACID_HIVE_TEST_ORC_SAMPLE_H

#include <math.h>

#include "orc/type.h"
#include "orc_host.h"

#define SAMPLE_COLUMNS 512

static const OrcCompression sample_compressions[] = {ORC_NONE, ORC_ZLIB, ORC_SNAPPY, ORC_LZ4,
													 ORC_ZSTD};

/* Integers come in stretches, each of a shape that calls for another kind of run. */
typedef struct Stretch
{
	uint32_t left;
	uint32_t shape;
	uint64_t value;
	uint64_t spread;
} Stretch;

typedef struct Sample
{
	const OrcEnv *env;
	uint64_t seed;
	uint64_t state;
	Stretch stretches[SAMPLE_COLUMNS];
} Sample;

static inline uint64_t
sample_bits(Sample *sample)
{
	uint64_t bits = sample->state += UINT64_C(0x9e3779b97f4a7c15);

	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

static inline uint32_t
sample_below(Sample *sample, uint64_t limit)
{
	return (uint32_t) ((sample_bits(sample) >> 32) * limit >> 32);
}

static inline Sample
sample_start(const OrcEnv *env, uint64_t seed)
{
	return (Sample){.env = env, .seed = seed, .state = seed};
}

static inline int64_t
sample_integer(Sample *sample, uint32_t column)
{
	static const uint64_t edges[] = {0, 1, UINT64_MAX, INT64_MAX, (uint64_t) INT64_MIN};
	static const uint32_t lengths[] = {1, 2, 3, 9, 11, 130, 511, 513, 1500};
	Stretch *stretch = &sample->stretches[column % SAMPLE_COLUMNS];
	uint64_t noise;

	if (stretch->left == 0)
	{
		stretch->left = lengths[sample_below(sample, ORC_LENGTH_OF(lengths))];
		stretch->shape = sample_below(sample, 8);
		stretch->spread = UINT64_MAX >> sample_below(sample, 64);
		stretch->value = sample_bits(sample);
		stretch->value = (uint64_t) ((int64_t) stretch->value >> sample_below(sample, 64));
	}
	stretch->left--;
	noise = sample_bits(sample) & stretch->spread;
	switch (stretch->shape)
	{
		case 0:
			return (int64_t) stretch->value;
		case 1:
			return (int64_t) (stretch->value += stretch->spread);
		case 2:
			return (int64_t) (stretch->value += noise);
		case 3:
			return (int64_t) (stretch->value -= noise);
		case 4:
			return (int64_t) (stretch->value += noise % 5 == 0);
		case 5:
			return (int64_t) edges[noise % ORC_LENGTH_OF(edges)];
		default:
			return (int64_t) (stretch->value + noise);
	}
}

/* Containers go at most "depth" deep.  The tree is not yet numbered. */
static inline OrcType *
sample_type(Sample *sample, OrcKind kind, int depth)
{
	OrcType *type = orc_type_create(sample->env, kind);
	uint32_t children = kind == ORC_LIST	 ? 1
						: kind == ORC_MAP	 ? 2
						: kind == ORC_UNION	 ? 1 + sample_below(sample, 3)
						: kind == ORC_STRUCT ? sample_below(sample, 6)
											 : 0;

	type->field_id = (int32_t) sample_below(sample, 3);
	if (kind == ORC_CHAR || kind == ORC_VARCHAR)
		type->length = 1 + sample_below(sample, 255);
	if (kind == ORC_DECIMAL)
	{
		type->precision = 1 + sample_below(sample, ORC_MAX_PRECISION);
		type->scale = sample_below(sample, type->precision + 1);
	}
	while (type->child_count < children)
	{
		OrcKind child = (OrcKind) sample_below(sample, ORC_TIMESTAMP_INSTANT + 1);
		const char name[] = {(char) ('a' + type->child_count), '\0'};

		if (depth > 1 || child < ORC_LIST || child > ORC_UNION)
			orc_type_add_child(sample->env, type, kind == ORC_STRUCT ? name : NULL,
							   sample_type(sample, child, depth - 1));
	}
	return type;
}

static inline void
sample_string(Sample *sample, OrcVector *vector, uint64_t number, bool has_few)
{
	static const char *const letters[] = {"a", "b", "\x7f", "\xc3\xbf", "\xf4\x8f\xbf\xbf", "z"};
	uint64_t end = vector->offsets[vector->count];
	size_t length;

	number = has_few ? number % 23 : number;
	length = number % 1021 == 7 && !has_few ? 1100 : number % 19;
	orc_vector_reserve_bytes(sample->env, vector, end + length * 4);
	for (size_t i = 0; i < length; i++)
		for (const char *letter = letters[(number >> i % 64) % ORC_LENGTH_OF(letters)]; *letter;)
			vector->bytes[end++] = *letter++;
	vector->offsets[vector->count + 1] = end;
}

static inline void
sample_scalar(Sample *sample, OrcVector *vector, int64_t number)
{
	static const int shifts[ORC_TIMESTAMP_INSTANT + 1] = {
		[ORC_BYTE] = 56, [ORC_SHORT] = 48, [ORC_INT] = 32, [ORC_DATE] = 32};
	static const int32_t fractions[] = {0, 1, 1000, 999999, 1000000, 500000000, 999999999};
	OrcKind kind = vector->type->kind;
	uint32_t row = vector->count;

	if (vector->ints)
		vector->ints[row] = kind == ORC_BOOLEAN
								? number & 1
								: (int64_t) ((uint64_t) number << shifts[kind]) >> shifts[kind];
	if (vector->nanos)
		vector->nanos[row] = fractions[sample_below(sample, ORC_LENGTH_OF(fractions))];
	if (vector->wide)
		vector->wide[row] = number % 3 == 0 ? (OrcInt128) number * INT64_MAX : number;
	if (vector->doubles)
		vector->doubles[row] = number == INT64_MAX	 ? NAN
							   : number == INT64_MIN ? -INFINITY
							   : kind == ORC_FLOAT	 ? (float) number / 4
													 : (double) number / 3;
}

static inline void
sample_append(Sample *sample, OrcVector *vector)
{
	static const uint32_t null_percents[] = {0, 0, 0, 1, 10, 50, 99, 100};
	const OrcType *type = vector->type;
	uint64_t habit = (sample->seed + 1) * (type->column * 2 + 1) * UINT64_C(0x9e3779b97f4a7c15);
	int64_t number = sample_integer(sample, type->column);
	uint32_t row = vector->count;

	if (type->column > 0 && sample_below(sample, 100) < null_percents[habit >> 61])
	{
		orc_vector_append_null(sample->env, vector);
		return;
	}
	orc_vector_reserve(sample->env, vector, row + 1);
	if (vector->bytes)
		sample_string(sample, vector, (uint64_t) number, habit >> 60 & 1);
	else if (vector->offsets)
		vector->offsets[row + 1] = vector->offsets[row] + (uint64_t) number % 4;
	else if (type->kind == ORC_UNION && vector->ints)
		vector->ints[row] = (int64_t) ((uint64_t) number % type->child_count);
	else
		sample_scalar(sample, vector, number);

	for (uint32_t i = 0; i < type->child_count; i++)
	{
		if (vector->offsets)
			while (vector->children[i]->count < vector->offsets[row + 1])
				sample_append(sample, vector->children[i]);
		else if (vector->ints && vector->ints[row] != i)
			orc_vector_append_null(sample->env, vector->children[i]);
		else
			sample_append(sample, vector->children[i]);
	}
	vector->count++;
}

static inline OrcVector *
sample_vector(Sample *sample, const OrcType *type, uint32_t rows)
{
	OrcVector *vector = orc_vector_create(sample->env, type);

	while (vector->count < rows)
		sample_append(sample, vector);
	return vector;
}

/* A struct with a column of every kind. */
static inline OrcType *
sample_every_kind(Sample *sample)
{
	OrcType *root = orc_type_create(sample->env, ORC_STRUCT);

	for (int kind = 0; kind <= ORC_TIMESTAMP_INSTANT; kind++)
		orc_type_add_child(sample->env, root, (const char[]){(char) ('a' + kind), '\0'},
						   sample_type(sample, (OrcKind) kind, 1));
	orc_type_number(root);
	return root;
}

/* Writes each vector as a stripe. */
static inline MemoryFile
sample_file(const OrcEnv *env, OrcCompression compression, const OrcVector *const *stripes,
			size_t count)
{
	MemoryFile file = {0};
	OrcWriter *writer = memory_file_writer(env, &file, stripes[0]->type, compression);

	for (size_t i = 0; i < count; i++)
		orc_writer_add_stripe(writer, &stripes[i], 1);
	orc_writer_add_metadata(writer, "key", "value", 5);
	orc_writer_finish(writer);
	return file;
}

/* Also compares what null rows hold, since orc.h promises that too. */
static inline bool
rows_are_equal(const OrcVector *a, uint32_t a_row, const OrcVector *b, uint32_t b_row)
{
	bool is_null = orc_vector_is_null(a, a_row);
	OrcBound x = host_value(a, a_row);
	OrcBound y = host_value(b, b_row);
	uint32_t count = 1;

	if (is_null != orc_vector_is_null(b, b_row) || x.integer != y.integer || x.nanos != y.nanos ||
		x.wide != y.wide || !(x.real == y.real || (isnan(x.real) && isnan(y.real))))
		return false;
	if (a->bytes)
		return is_null || (x.length == y.length && memcmp(x.bytes, y.bytes, x.length) == 0);
	if (a->offsets)
	{
		count = (uint32_t) (a->offsets[a_row + 1] - a->offsets[a_row]);
		if (b->offsets == NULL || count != b->offsets[b_row + 1] - b->offsets[b_row])
			return false;
		a_row = (uint32_t) a->offsets[a_row];
		b_row = (uint32_t) b->offsets[b_row];
	}
	for (uint32_t i = 0; i < a->type->child_count; i++)
		for (uint32_t row = 0; row < count; row++)
			if (!rows_are_equal(a->children[i], a_row + row, b->children[i], b_row + row))
				return false;
	return true;
}

static inline void
ask_for_statistics(OrcReader *reader, const OrcType *column, uint32_t stripe)
{
	OrcStatistics statistics;

	orc_file_statistics(reader, column, &statistics);
	orc_stripe_statistics(reader, column, stripe, &statistics);
	orc_row_group_statistics(reader, column, stripe, 1, &statistics);
	orc_row_group_statistics(reader, column, stripe, 0, &statistics);
	for (uint32_t i = 0; i < column->child_count; i++)
		ask_for_statistics(reader, column->children[i], stripe);
}

/* Follows every offset, code and tag of a vector, as a caller would. */
static inline void
touch_vector(const OrcVector *vector)
{
	for (uint32_t row = 0; row < ORC_MIN(vector->count, 4096); row++)
	{
		OrcBound value = host_value(vector, vector->count - 1 - row);
		volatile char last = value.length > 0 ? value.bytes[value.length - 1] : 0;

		(void) last;
		if (value.nanos < 0 || value.nanos > 999999999 ||
			(vector->type->kind == ORC_UNION && value.integer >= vector->type->child_count))
			abort();
	}
	for (uint32_t i = 0; i < vector->type->child_count; i++)
	{
		if (vector->children[i]->count !=
			(vector->offsets ? vector->offsets[vector->count] : vector->count))
			abort();
		touch_vector(vector->children[i]);
	}
}

/* Uses every call of the reader on a MemoryFile that may be damaged; for host_try. */
static inline void
explore_file(const OrcEnv *env, void *file)
{
	OrcReader *reader = memory_file_reader(env, file);
	const OrcFileInfo *info = orc_reader_info(reader);
	OrcCursor *cursor = orc_cursor_open(reader, info->type);
	size_t length;

	orc_release(env, orc_type_to_string(env, info->type));
	orc_reader_metadata(reader, "key", &length);
	for (uint32_t stripe = 0; stripe < ORC_MIN(info->stripe_count, 3); stripe++)
	{
		uint64_t first = info->stripe_starts[stripe];
		uint64_t rows = info->stripe_starts[stripe + 1] - first;
		const uint64_t starts[] = {0, 600, rows / 2, rows - 1, 1};

		orc_reader_time_zone(reader, stripe);
		for (size_t i = 0; i < ORC_LENGTH_OF(starts); i++)
			if (starts[i] < rows)
				touch_vector(orc_cursor_read(cursor, first + starts[i],
											 (uint32_t) ORC_MIN(rows - starts[i], 600)));
		ask_for_statistics(reader, info->type, stripe);
	}
	if (info->rows > 0 && info->type->kind == ORC_STRUCT && info->type->child_count > 0)
		touch_vector(
			orc_cursor_read(orc_cursor_open(reader, info->type->children[0]), info->rows - 1, 1));
	orc_reader_close(reader);
}

#endif
