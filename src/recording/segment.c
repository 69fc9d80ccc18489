#include "recording/segment.h"

/* Definitions go first, since the events may use them. */
static void pack(struct segment *segment)
{
	format_add_chunk(&segment->bytes, CHUNK_DEFINITIONS, &segment->defining);
	format_add_chunk(&segment->bytes, CHUNK_EVENTS, &segment->events);
}

static struct record *add_copy(byte_list *records, const struct record *record)
{
	size_t at = records->count;

	format_add_record(records, record);
	return (struct record *)(records->items + at);
}

static bool has(const struct segment *segment, const struct defined *defined)
{
	return defined->segment == segment->definitions->last_segment;
}

static void add_definition(struct segment *segment, const struct record *record,
			   const struct defined *defined)
{
	struct record *copy = add_copy(&segment->defining, record);
	const struct defined *file =
		definitions_find(segment->definitions, SUBJECT_FILE, defined->file);

	/* Targets keep their numbers. */
	if (!record_has_target(record))
		*record_subject(copy) = defined->number_there;
	if (record->type == RECORD_FRAME)
		((struct frame_record *)(copy + 1))->file = file ? file->number_there : 0;
	if (format_is_chunk_full(&segment->defining))
		format_add_chunk(&segment->bytes, CHUNK_DEFINITIONS, &segment->defining);
}

/* Writes those of its records that it lacks, and that are from before that time. */
static void catch_up(struct segment *segment, struct defined *defined, uint64_t before_ns)
{
	if (!has(segment, defined))
		defined->written = 0;
	defined->segment = segment->definitions->last_segment;
	while (defined->written < defined->records.count) {
		const struct record *record =
			(const void *)(defined->records.items + defined->written);

		if (record->time_ns >= before_ns)
			return;
		add_definition(segment, record, defined);
		defined->written += record_padded_size(record);
	}
}

static void introduce(struct segment *segment, enum record_subject subject, struct defined *defined)
{
	if (!defined || has(segment, defined))
		return;
	defined->number_there = ++segment->counts[subject];
	catch_up(segment, defined, UINT64_MAX);
}

/* 0, which a reader takes for an unknown frame, if it has been forgotten. */
static uint32_t number_of_frame(struct segment *segment, uint32_t number)
{
	struct defined *frame = definitions_find(segment->definitions, SUBJECT_FRAME, number);

	if (frame && !has(segment, frame)) {
		introduce(segment, SUBJECT_FILE,
			  definitions_find(segment->definitions, SUBJECT_FILE, frame->file));
		introduce(segment, SUBJECT_FRAME, frame);
	}
	return frame ? frame->number_there : 0;
}

void segment_begin(struct segment *segment, struct definitions *definitions, uint64_t begin_ns,
		   uint64_t realtime_ns)
{
	segment_release(segment);
	*segment = (struct segment){ .definitions = definitions };
	definitions_forget_before(definitions, begin_ns);
	definitions->last_segment++;
	format_add_header(&segment->bytes);
	format_add_mark(&segment->bytes, CHUNK_BEGIN, begin_ns);
	records_for_each(record, &definitions->general)
	{
		struct record *copy = add_copy(&segment->defining, record);

		if (record->type == RECORD_START)
			((struct start_record *)(copy + 1))->realtime_ns = realtime_ns;
	}
}

/* Code that it does not have yet gets its names when a stack brings it. */
static void add_definitions(struct segment *segment, const struct step_records *step,
			    bool is_newest)
{
	table_for_each(struct defined, target, &segment->definitions->by_number[SUBJECT_TARGET])
		catch_up(segment, target, is_newest ? UINT64_MAX : step->to_ns);
	records_for_each(record, &step->definitions)
	{
		struct defined *defined = definitions_find(segment->definitions,
							   record_traits_of(record->type)->subject,
							   *record_subject(record));

		if (defined && !record_has_target(record) && has(segment, defined))
			catch_up(segment, defined, UINT64_MAX);
	}
}

void segment_add_step(struct segment *segment, const struct step_records *step, bool is_newest)
{
	add_definitions(segment, step, is_newest);
	records_for_each(event, &step->events)
	{
		size_t size;
		uint32_t *frames =
			(uint32_t *)record_tail(add_copy(&segment->events, event), &size);

		for (size_t i = 0; record_has_frames(event) && i < size / sizeof(*frames); i++)
			frames[i] = number_of_frame(segment, frames[i]);
		if (format_is_chunk_full(&segment->events))
			pack(segment);
	}
	pack(segment);
	format_add_mark(&segment->bytes, CHUNK_INTERVAL_END, step->to_ns);
}

void segment_release(struct segment *segment)
{
	array_free(&segment->defining);
	array_free(&segment->events);
	array_free(&segment->bytes);
}
