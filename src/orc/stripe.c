/*
 * stripe.c
 *		Reads the footer and the row index of a stripe, and keeps the last of each.
 */
#include "orc/tail.h"

#include <string.h>

uint64_t
orc_stripe_rows(OrcReader *reader, uint32_t stripe)
{
	if (stripe >= reader->info.stripe_count)
		orc_fail(reader->file.env, ORC_CORRUPT, "file has no stripe %u", stripe);
	return reader->footer->stripes[stripe]->rows;
}

static void
locate_streams(OrcReader *reader, uint32_t number, const Orc__Pb__StripeFooter *footer)
{
	const OrcEnv *env = reader->file.env;
	const Orc__Pb__Stripe *stripe = reader->footer->stripes[number];
	uint64_t offset = stripe->offset;
	uint64_t end = offset + stripe->index_length + stripe->data_length;

	if (footer->n_encodings < reader->info.column_count)
		orc_fail(env, ORC_CORRUPT, "stripe %u lacks the encodings of some columns", number);
	for (uint32_t i = 0; i < reader->info.column_count; i++)
		reader->streams[i] = (OrcColumnStreams){
			.encoding = footer->encodings[i]->kind,
			.dictionary_size = footer->encodings[i]->dictionary_size,
		};
	for (size_t i = 0; i < footer->n_streams; i++)
	{
		const Orc__Pb__Stream *stream = footer->streams[i];

		if (stream->length > end - offset || stream->column >= reader->info.column_count)
			orc_fail(env, ORC_CORRUPT, "stream %zu of stripe %u is out of place", i, number);
		if (stream->kind < ORC_STREAM_KINDS)
			reader->streams[stream->column].ranges[stream->kind] =
				(OrcRange){offset, stream->length};
		offset += stream->length;
	}
}

static void
note_time_zone(OrcReader *reader, const char *zone)
{
	static const char *const utc[] = {"", "UTC", "GMT", "Etc/UTC", "Etc/GMT", "Z"};

	for (size_t i = 0; zone && i < ORC_LENGTH_OF(utc); i++)
		if (strcmp(zone, utc[i]) == 0)
			zone = NULL;
	if (zone == NULL)
		reader->time_zone = NULL;
	else if (reader->time_zone == NULL || strcmp(zone, reader->time_zone) != 0)
		reader->time_zone = orc_arena_copy_string(&reader->arena, zone);
}

const OrcColumnStreams *
orc_stripe_streams(OrcReader *reader, uint32_t stripe)
{
	OrcArena arena = {.env = reader->file.env};
	const Orc__Pb__Stripe *stored;
	const Orc__Pb__StripeFooter *footer;
	OrcRange range;

	orc_stripe_rows(reader, stripe);
	if (reader->stripe == stripe)
		return reader->streams;
	if (reader->streams == NULL)
		reader->streams =
			orc_allocate(arena.env, reader->info.column_count * sizeof(OrcColumnStreams));

	stored = reader->footer->stripes[stripe];
	range.offset = stored->offset + stored->index_length + stored->data_length;
	range.length = stored->footer_length;
	footer = orc_read_message(&reader->file, range, &arena, &orc__pb__stripe_footer__descriptor);
	locate_streams(reader, stripe, footer);
	note_time_zone(reader, footer->time_zone);
	reader->stripe = stripe;
	orc_arena_free(&arena);
	return reader->streams;
}

const char *
orc_reader_time_zone(OrcReader *reader, uint32_t stripe)
{
	orc_stripe_streams(reader, stripe);
	return reader->time_zone;
}

const Orc__Pb__RowIndex *
orc_row_index(OrcReader *reader, const OrcType *column, uint32_t stripe)
{
	OrcCachedMessage *cache = &orc_column_info(reader, column)->row_index;

	if (cache->message == NULL || cache->stripe != stripe)
	{
		OrcRange range =
			orc_stripe_streams(reader, stripe)[column->column].ranges[ORC_STREAM_ROW_INDEX];

		orc_arena_reset(&cache->arena);
		cache->message =
			orc_read_message(&reader->file, range, &cache->arena, &orc__pb__row_index__descriptor);
		cache->stripe = stripe;
	}
	return cache->message;
}
