/*
 * statistics.c
 *		Reads statistics, and withholds those that some writer is known to get wrong.  Rows are
 *		skipped on their word, so in doubt there is no range.
 */
#include "orc/tail.h"

#include <math.h>

#include "orc/decimal.h"

/* The versions of Java's writer that fixed maxima, and that fixed narrow decimals. */
#define JAVA_MAXIMA_FIXED 1
#define JAVA_DECIMALS_FIXED 7

static bool
boolean_range(const Orc__Pb__BooleanStatistics *stored, OrcStatistics *result)
{
	if (stored == NULL || stored->n_true_count != 1)
		return false;
	result->minimum.integer = stored->true_count[0] == result->values;
	result->maximum.integer = stored->true_count[0] > 0;
	return true;
}

static bool
integer_range(const Orc__Pb__IntegerStatistics *stored, OrcStatistics *result)
{
	if (stored == NULL || !stored->has_minimum || !stored->has_maximum)
		return false;
	result->minimum.integer = stored->minimum;
	result->maximum.integer = stored->maximum;
	return stored->minimum <= stored->maximum;
}

static bool
date_range(const Orc__Pb__DateStatistics *stored, OrcStatistics *result)
{
	if (stored == NULL || !stored->has_minimum || !stored->has_maximum)
		return false;
	result->minimum.integer = stored->minimum;
	result->maximum.integer = stored->maximum;
	return stored->minimum <= stored->maximum;
}

/* Other writers leave a NaN out of the bounds, and only the sum betrays it. */
static bool
double_range(const Orc__Pb__DoubleStatistics *stored, OrcStatistics *result)
{
	if (stored == NULL || !stored->has_minimum || !stored->has_maximum || !stored->has_sum ||
		isnan(stored->sum))
		return false;
	result->minimum.real = stored->minimum;
	result->maximum.real = stored->maximum;
	return stored->minimum <= stored->maximum;
}

static void
set_string(OrcBound *bound, ProtobufCBinaryData string)
{
	bound->bytes = string.len > 0 ? (const char *) string.data : "";
	bound->length = string.len;
}

static bool
string_range(const Orc__Pb__StringStatistics *stored, OrcStatistics *result)
{
	if (stored == NULL || !(stored->has_minimum || stored->has_lower_bound) ||
		!(stored->has_maximum || stored->has_upper_bound))
		return false;
	set_string(&result->minimum, stored->has_minimum ? stored->minimum : stored->lower_bound);
	set_string(&result->maximum, stored->has_maximum ? stored->maximum : stored->upper_bound);
	return true;
}

static bool
decimal_range(const Orc__Pb__DecimalStatistics *stored, const OrcType *type, OrcStatistics *result)
{
	OrcInt128 minimum;
	OrcInt128 maximum;

	if (stored == NULL || stored->minimum == NULL || stored->maximum == NULL ||
		!orc_decimal_parse(stored->minimum, type->scale, &minimum) ||
		!orc_decimal_parse(stored->maximum, type->scale, &maximum) || minimum > maximum)
		return false;
	result->minimum.wide = minimum;
	result->maximum.wide = maximum;
	result->minimum.integer = (int64_t) minimum;
	result->maximum.integer = (int64_t) maximum;
	return type->precision > ORC_NARROW_PRECISION || (minimum >= INT64_MIN && maximum <= INT64_MAX);
}

static bool
set_timestamp(OrcBound *bound, int64_t millis, int32_t nanos_plus_one)
{
	int64_t rest = millis % 1000;

	if (nanos_plus_one < 1 || nanos_plus_one > ORC_NANOS_PER_MILLI)
		return false;
	bound->integer = millis / 1000 - (rest < 0);
	bound->nanos =
		(int32_t) (rest < 0 ? rest + 1000 : rest) * ORC_NANOS_PER_MILLI + nanos_plus_one - 1;
	return true;
}

static bool
timestamp_range(const Orc__Pb__TimestampStatistics *stored, OrcStatistics *result)
{
	return stored != NULL && stored->has_minimum_millis && stored->has_maximum_millis &&
		   set_timestamp(&result->minimum, stored->minimum_millis,
						 stored->has_minimum_nanos ? stored->minimum_nanos : 1) &&
		   set_timestamp(&result->maximum, stored->maximum_millis,
						 stored->has_maximum_nanos ? stored->maximum_nanos : ORC_NANOS_PER_MILLI);
}

static bool
find_range(const OrcReader *reader, const OrcType *type, const Orc__Pb__Statistics *stored,
		   OrcStatistics *result)
{
	bool is_java = reader->footer->writer == ORC_WRITER_JAVA;

	if (is_java && reader->writer_version < JAVA_MAXIMA_FIXED)
		return false;
	switch (type->kind)
	{
		case ORC_BOOLEAN:
			return boolean_range(stored->booleans, result);
		case ORC_BYTE:
		case ORC_SHORT:
		case ORC_INT:
		case ORC_LONG:
			return integer_range(stored->integers, result);
		case ORC_DATE:
			return date_range(stored->dates, result);
		case ORC_FLOAT:
		case ORC_DOUBLE:
			return double_range(stored->doubles, result);
		case ORC_STRING:
		case ORC_VARCHAR:
		case ORC_CHAR:
			return string_range(stored->strings, result);
		case ORC_DECIMAL:
			return (!is_java || reader->writer_version >= JAVA_DECIMALS_FIXED) &&
				   decimal_range(stored->decimals, type, result);
		case ORC_TIMESTAMP:
		case ORC_TIMESTAMP_INSTANT:
			/* Others' bounds differ from their values by time zones, and by a second in 1969. */
			return reader->footer->writer == ORC_WRITER_ACID_HIVE &&
				   timestamp_range(stored->timestamps, result);
		default:
			return false;
	}
}

static bool
interpret(OrcReader *reader, const OrcType *column, ProtobufCBinaryData bytes, uint64_t rows,
		  OrcStatistics *result)
{
	const OrcColumnInfo *info = orc_column_info(reader, column);
	const Orc__Pb__Statistics *stored;

	/* Hive turns statistics off together with the index, and still writes empty ones. */
	if (reader->info.row_group_rows == 0)
		return false;
	orc_arena_reset(&reader->statistics_arena);
	stored = orc_message_parse(&reader->statistics_arena, &orc__pb__statistics__descriptor, bytes);
	if (!stored->has_values || (info->has_file_rows && stored->values > rows))
		return false;

	*result = (OrcStatistics){.values = stored->values};
	/* The stored flag leaves out the rows in which a struct above the column is null. */
	result->has_nulls =
		info->has_file_rows ? stored->values < rows : !stored->has_nulls || stored->nulls;
	result->has_range = stored->values > 0 && find_range(reader, &info->type, stored, result);
	return true;
}

bool
orc_file_statistics(OrcReader *reader, const OrcType *column, OrcStatistics *result)
{
	return column->column < reader->footer->n_statistics &&
		   interpret(reader, column, reader->footer->statistics[column->column], reader->info.rows,
					 result);
}

bool
orc_stripe_statistics(OrcReader *reader, const OrcType *column, uint32_t stripe,
					  OrcStatistics *result)
{
	uint64_t rows = orc_stripe_rows(reader, stripe);
	OrcCachedMessage *cache = &reader->stripe_statistics;
	const Orc__Pb__StripeStatistics *stored;

	if (reader->metadata == NULL)
		reader->metadata = orc_read_message(&reader->file, reader->metadata_range, &reader->arena,
											&orc__pb__metadata__descriptor);
	if (reader->metadata->n_stripes != reader->info.stripe_count)
		return false;
	if (cache->message == NULL || cache->stripe != stripe)
	{
		orc_arena_reset(&cache->arena);
		cache->message = orc_message_parse(&cache->arena, &orc__pb__stripe_statistics__descriptor,
										   reader->metadata->stripes[stripe]);
		cache->stripe = stripe;
	}
	stored = cache->message;
	return column->column < stored->n_columns &&
		   interpret(reader, column, stored->columns[column->column], rows, result);
}

bool
orc_row_group_statistics(OrcReader *reader, const OrcType *column, uint32_t stripe,
						 uint32_t row_group, OrcStatistics *result)
{
	uint64_t rows = orc_stripe_rows(reader, stripe);
	uint64_t group_rows = reader->info.row_group_rows;
	const Orc__Pb__RowIndex *index;

	if (group_rows == 0 || row_group * group_rows >= rows)
		return false;
	index = orc_row_index(reader, column, stripe);
	return row_group < index->n_groups && index->groups[row_group]->has_statistics &&
		   interpret(reader, column, index->groups[row_group]->statistics,
					 ORC_MIN(group_rows, rows - row_group * group_rows), result);
}
