#include "recording/replay.h"

#include <errno.h>

#include "stream/reader.h"

static void pass_on(const struct replay *replay, const struct record *record)
{
	replay->stream->consume(replay->stream->consumer, record);
}

/* The number of a target, a file or a frame, which most bodies start with. */
static uint32_t *first_field(struct record *record)
{
	return (uint32_t *)(record + 1);
}

static void keep_copy(struct record **slot, const struct record *record)
{
	free(*slot);
	*slot = must_copy(record, record->size);
}

/* Returns false for one that refers to what has been dropped. */
static bool renumber_code(struct replay *replay, struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);
	struct numbering *numbering =
		traits->subject == SUBJECT_FILE ? &replay->files : &replay->frames;
	struct frame_record *frame = (void *)(record + 1);
	uint32_t *number = first_field(record);

	*number = traits->introduces ? numbering_add(numbering, *number)
				     : numbering_find(numbering, *number);
	if (record->type == RECORD_FRAME)
		frame->file = numbering_find(&replay->files, frame->file);
	return *number || traits->introduces;
}

/* What concerns a target waits for its step; see define_target(). */
static bool define_code(void *context, struct record *record)
{
	struct replay *replay = context;
	uint32_t *number = first_field(record);

	if (record->type == RECORD_START && record->body_size >= sizeof(struct start_record))
		replay->traits = ((const struct start_record *)record_body(record))->traits;
	if (record->type == RECORD_CONTENTS) {
		keep_copy(&replay->contents, record);
	} else if (record->type == RECORD_TARGET) {
		struct recorded_target *target = table_find_or_add(
			&replay->targets, number, sizeof(*number), sizeof(*target));

		keep_copy(&target->record, record);
	} else if (record_role(record) == ROLE_DEFINITION && !record_has_target(record) &&
		   (record_traits_of(record->type)->subject == SUBJECT_NONE ||
		    renumber_code(replay, record))) {
		pass_on(replay, record);
	}
	return true;
}

int replay_definitions(struct replay *replay, struct error *err)
{
	struct recording *recording = replay->recording;
	int result = 0;

	array_for_each(chunk, &recording->chunks)
		if (!result && !*replay->must_stop && chunk->header.kind == CHUNK_DEFINITIONS)
			result = recording_read(recording, chunk, define_code, replay, err);
	if (result < 0 || *replay->must_stop)
		return result;
	if (!replay->contents)
		return error_set(err, -EBADMSG, "%s is malformed: it does not say what it holds",
				 recording->path);
	replay->unknown_frame = replay->frames.count + 1;
	stream_put(replay->stream, RECORD_FRAME, 0,
		   &(struct frame_record){ .frame = replay->unknown_frame });
	return 0;
}

static uint64_t middle_of(const struct step *step, uint64_t origin_ns)
{
	return step->from_ns + (step->to_ns - step->from_ns) / 2 - origin_ns;
}

bool replay_choose_steps(struct replay *replay, uint64_t from_ns, uint64_t to_ns)
{
	array_for_each(step, &replay->recording->steps) {
		uint64_t middle_ns = middle_of(step, replay->recording->steps.items->from_ns);

		if (middle_ns >= from_ns && middle_ns < to_ns) {
			replay->first = replay->first ?: step;
			replay->last = step;
		}
	}
	return replay->first;
}

static void hold_advice(struct replay *replay, const struct record *record)
{
	const struct advice_record *advice = record_body(record);

	if (advice->topic >= 32 || !(replay->topics & 1U << advice->topic))
		return;

	byte_list *held =
		table_find_or_add(&replay->advice, advice, sizeof(*advice), sizeof(*held));

	if (!*record_string(record, 0))
		held->count = 0;
	else if (advice->topic == ADVICE_ON_DISK)
		pass_on(replay, record);
	else
		format_add_record(held, record);
}

static void release_advice(struct replay *replay, bool passes_on)
{
	table_for_each(byte_list, held, &replay->advice) {
		for (size_t at = 0; passes_on && at < held->count;) {
			const struct record *record = (const void *)(held->items + at);

			at += record_padded_size(record);
			pass_on(replay, record);
		}
		array_free(held);
	}
	table_clear(&replay->advice);
}

static bool is_left_out(const struct replay *replay, uint32_t number)
{
	const struct recorded_target *target =
		table_find(&replay->targets, &number, sizeof(number));

	return target && target->is_left_out;
}

static bool define_target(void *context, struct record *record)
{
	struct replay *replay = context;
	uint32_t *number = first_field(record);

	if (record_role(record) != ROLE_DEFINITION || !record_has_target(record) ||
	    is_left_out(replay, *number))
		return true;

	uint32_t known = numbering_find(&replay->target_numbers, *number);

	*number = known || !record_traits_of(record->type)->introduces
			  ? known
			  : numbering_add(&replay->target_numbers, *number);
	if (*number && record->type == RECORD_ADVICE)
		hold_advice(replay, record);
	else if (*number)
		pass_on(replay, record);
	return true;
}

static void renumber_frames(const struct replay *replay, struct record *record)
{
	size_t size;
	uint32_t *frames = (uint32_t *)record_tail(record, &size);

	for (size_t i = 0; i < size / sizeof(*frames); i++)
		frames[i] = numbering_find(&replay->frames, frames[i]) ?: replay->unknown_frame;
}

static bool is_wanted(const struct replay *replay, const struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);
	enum record_role role = record_role(record);

	return traits->body_size && (role == ROLE_EVENT || role == ROLE_SNAPSHOT) &&
	       (!traits->probes || traits->probes & replay->probes);
}

static bool replay_event(void *context, struct record *record)
{
	struct replay *replay = context;
	uint32_t *number = first_field(record);

	if (!is_wanted(replay, record) ||
	    (!replay->is_end_of_interval && !record_outlast_interval(record)))
		return true;
	if (record_has_target(record) && is_left_out(replay, *number)) {
		/* So that those shown and those lost still add up to those taken. */
		if (record->type == RECORD_SAMPLE)
			stream_put(replay->stream, RECORD_SAMPLES_TAKEN, 0,
				   &(struct samples_taken_record){ -1 });
		return true;
	}
	if (record_has_target(record) &&
	    !(*number = numbering_find(&replay->target_numbers, *number))) {
		stream_put(replay->stream, RECORD_LOST, 0, &(struct lost_record){ 1 },
			   "long_after_end");
		return true;
	}
	if (record_has_frames(record))
		renumber_frames(replay, record);
	if (record->type == RECORD_ADVICE)
		hold_advice(replay, record);
	else
		pass_on(replay, record);
	return true;
}

static int replay_step(struct replay *replay, const struct step *step, struct error *err)
{
	struct recording *recording = replay->recording;
	int result = 0;

	for (size_t i = step_first_chunk(recording, step);
	     !result && !*replay->must_stop && i < step->end_chunk; i++) {
		const struct chunk *chunk = &recording->chunks.items[i];

		replay->on_progress(i, replay->last->end_chunk);
		if (chunk->header.kind == CHUNK_DEFINITIONS)
			result = recording_read(recording, chunk, define_target, replay, err);
		else if (chunk->header.kind != CHUNK_EVENTS || replay->is_before)
			continue;
		else if (chunk->is_damaged)
			stream_put(replay->stream, RECORD_LOST, 0, &(struct lost_record){ 1 },
				   "damaged_chunk");
		else
			result = recording_read(recording, chunk, replay_event, replay, err);
	}
	return result;
}

static bool ends_interval(const struct replay *replay, const struct step *step)
{
	uint64_t origin_ns = replay->first->from_ns;

	return step == replay->last ||
	       (replay->interval_ns &&
		middle_of(step, origin_ns) / replay->interval_ns !=
			middle_of(step + 1, origin_ns) / replay->interval_ns);
}

int replay_events(struct replay *replay, struct error *err)
{
	int result = 0;

	for (const struct step *step = replay->recording->steps.items;
	     !result && !*replay->must_stop && step <= replay->last; step++) {
		if (step == replay->first)
			stream_put(replay->stream, RECORD_INTERVAL, step->from_ns,
				   &(struct interval_record){});
		replay->is_before = step < replay->first;
		replay->is_end_of_interval = !replay->is_before && ends_interval(replay, step);
		result = replay_step(replay, step, err);
		if (result < 0 || *replay->must_stop || !replay->is_end_of_interval)
			continue;
		release_advice(replay, true);
		stream_put(replay->stream, RECORD_INTERVAL, step->to_ns,
			   &(struct interval_record){ step == replay->last });
	}
	return result;
}

void replay_release(struct replay *replay)
{
	release_advice(replay, false);
	table_for_each(struct recorded_target, target, &replay->targets)
		free(target->record);
	table_clear(&replay->targets);
	free(replay->contents);
	array_free(&replay->files.runs);
	array_free(&replay->frames.runs);
	array_free(&replay->target_numbers.runs);
}
