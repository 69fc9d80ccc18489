#include "recording/replay.h"

#include <errno.h>
#include <sys/param.h>

#include "base/cleanup.h"

/* A target as the stream knows it so far. */
struct replayed_target {
	uint32_t number;
	struct target_record facts;
	enum target_state state;
	/* The part that is being read has introduced it. */
	bool is_in_part;
};

struct replay {
	const struct catalogue *catalogue;
	const struct replay_choices *choices;
	const struct reader_hooks *hooks;
	struct stream *stream;
	struct table targets; /* by the address of its struct recorded_target */
	uint32_t last_number;

	const struct listed_piece *listed;
	/* From the part's times to the stream's. No record comes before `earliest_ns`. */
	uint64_t shift_ns, earliest_ns;
	/* Of the last step, in the stream's time and by the clock; 0 before the first. */
	uint64_t end_ns, clock_end_ns;
	/* From which intervals are counted. */
	uint64_t origin_ns;
	size_t steps_done, step_count;
	bool is_before, is_end_of_interval;
	/* Advice that waits for the end of the interval, by what it is on. */
	struct table advice;
};

static void pass_on(const struct replay *replay, struct record *record)
{
	uint64_t time_ns = record->time_ns + replay->shift_ns;

	record->time_ns =
		(int64_t)time_ns < (int64_t)replay->earliest_ns ? replay->earliest_ns : time_ns;
	stream_pass_on(replay->stream, record);
}

static void hold_advice(struct replay *replay, struct record *record)
{
	const struct advice_record *advice = record_body(record);

	if (advice->topic >= 32 || !(replay->choices->topics & 1U << advice->topic))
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
		records_for_each(record, held) if (passes_on)
			stream_pass_on(replay->stream, record);
		array_free(held);
	}
	table_clear(&replay->advice);
}

static void release(struct replay *replay)
{
	release_advice(replay, false);
	table_clear(&replay->targets);
}

static bool is_left_out(const struct replay *replay, const struct recorded_target *target)
{
	const char *only_name = replay->choices->only_name;

	return target &&
	       (target->is_left_out ||
		(only_name && strcmp(only_name, record_string(target->record, TARGET_NAME)) != 0));
}

static void put_state(const struct replay *replay, struct replayed_target *target,
		      enum target_state state)
{
	if (target->state != state)
		stream_put(replay->stream, RECORD_TARGET_STATE, replay->earliest_ns,
			   (&(struct target_state_record){ target->number, state }));
	target->state = state;
}

/* Returns false if it only says again, at the start of a part, who the target is. */
static bool introduce(struct replay *replay, struct replayed_target *target,
		      const struct target_record *facts)
{
	bool is_known = target->number && target->state != TARGET_FORGOTTEN;
	bool goes_on = is_known && !target->is_in_part && target->facts.pid == facts->pid &&
		       target->facts.cgroup_id == facts->cgroup_id;

	if (!is_known)
		target->number = ++replay->last_number;
	if (goes_on)
		put_state(replay, target, TARGET_RUNNING);
	target->facts = *facts;
	target->state = TARGET_RUNNING;
	target->is_in_part = true;
	return !goes_on;
}

static bool define_target(void *context, struct record *record)
{
	struct replay *replay = context;

	if (record_role(record) != ROLE_DEFINITION || !record_has_target(record))
		return true;

	const struct recorded_target *recorded =
		listed_target(replay->listed, *record_subject(record));

	if (!recorded || is_left_out(replay, recorded))
		return true;

	struct replayed_target *target =
		table_find_or_add(&replay->targets, &recorded, sizeof(recorded), sizeof(*target));

	if (record->type == RECORD_TARGET ? !introduce(replay, target, record_body(record))
					  : !target->is_in_part)
		return true;
	if (record->type == RECORD_TARGET_STATE)
		target->state = ((const struct target_state_record *)record_body(record))->state;
	*record_subject(record) = target->number;
	if (record->type == RECORD_ADVICE)
		hold_advice(replay, record);
	else
		pass_on(replay, record);
	return true;
}

static void renumber_frames(const struct replay *replay, struct record *record)
{
	size_t size;
	uint32_t *frames = (uint32_t *)record_tail(record, &size);

	for (size_t i = 0; i < size / sizeof(*frames); i++)
		frames[i] = catalogue_frame(replay->catalogue, replay->listed, frames[i]);
}

static bool is_wanted(const struct replay *replay, const struct record *record)
{
	const struct record_traits *traits = record_traits_of(record->type);
	enum record_role role = record_role(record);

	return traits->body_size && (role == ROLE_EVENT || role == ROLE_SNAPSHOT) &&
	       (!traits->probes || traits->probes & replay->choices->probes);
}

/* Returns whether the record is to be passed on. */
static bool renumber_target(const struct replay *replay, struct record *record)
{
	const struct recorded_target *recorded =
		listed_target(replay->listed, *record_subject(record));

	if (is_left_out(replay, recorded)) {
		/* So that those shown and those lost still add up to those taken. */
		if (record->type == RECORD_SAMPLE)
			stream_put(replay->stream, RECORD_SAMPLES_TAKEN, 0,
				   &(struct samples_taken_record){ -1 });
		return false;
	}

	const struct replayed_target *target =
		table_find(&replay->targets, &recorded, sizeof(recorded));

	*record_subject(record) = target ? target->number : 0;
	if (!*record_subject(record))
		stream_put(replay->stream, RECORD_LOST, 0, &(struct lost_record){ 1 },
			   "long_after_end");
	return *record_subject(record);
}

static bool replay_event(void *context, struct record *record)
{
	struct replay *replay = context;

	if (!is_wanted(replay, record) ||
	    (!replay->is_end_of_interval && !record_outlast_interval(record)) ||
	    (record_has_target(record) && !renumber_target(replay, record)))
		return true;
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
	struct recording *recording = &replay->listed->piece.part->recording;
	int result = 0;

	for (size_t i = step_first_chunk(recording, step);
	     !result && !*replay->hooks->must_stop && i < step->end_chunk; i++) {
		const struct chunk *chunk = &recording->chunks.items[i];

		if (chunk->header.kind == CHUNK_DEFINITIONS)
			result = recording_read(recording, chunk, define_target, replay, err);
		else if (chunk->header.kind == CHUNK_EVENTS && !replay->is_before)
			result = recording_read(recording, chunk, replay_event, replay, err);
		if (result == -EILSEQ) {
			stream_put(replay->stream, RECORD_LOST, 0, &(struct lost_record){ 1 },
				   "damaged_chunk");
			result = 0;
		}
	}
	/* A part starts with all targets that are still there. */
	table_for_each(struct replayed_target, target, &replay->targets)
		if (step == recording->steps.items && target->number && !target->is_in_part &&
		    target->state < TARGET_ENDED)
			put_state(replay, target, TARGET_ENDED);
	return result;
}

/* The stream's time goes on where it was, so that no rate counts what was not recorded. */
static void begin_piece(struct replay *replay, const struct piece *piece)
{
	bool is_first = !replay->clock_end_ns;
	/* The stream's start is that of the catalogue's first part. */
	int64_t gap_ns = is_first ? piece->part->realtime_ns -
					    replay->catalogue->pieces.items->piece.part->realtime_ns
				  : piece_range(piece).from_ns - replay->clock_end_ns;

	replay->earliest_ns = replay->end_ns;
	replay->shift_ns = is_first ? 0 : replay->end_ns - piece->first->from_ns;
	if (gap_ns)
		stream_put(replay->stream, RECORD_GAP, replay->end_ns,
			   (&(struct gap_record){ gap_ns, is_first }));
	if (is_first || gap_ns)
		replay->origin_ns = piece->first->from_ns + replay->shift_ns;
	table_for_each(struct replayed_target, target, &replay->targets)
		target->is_in_part = false;
}

/* `next` is the piece that follows, or NULL. */
static bool ends_interval(const struct replay *replay, const struct piece *piece,
			  const struct step *step, const struct piece *next)
{
	uint64_t interval_ns = replay->choices->interval_ns;
	uint64_t end_ns = step->to_ns + replay->shift_ns - replay->origin_ns;

	const struct step *following = step != piece->last ? step + 1 : next ? next->first : NULL;

	if (!following || (step == piece->last && next && interval_ns &&
			   piece_range(next).from_ns != piece_range(piece).to_ns))
		return true;
	return interval_ns &&
	       (end_ns - (step->to_ns - step_middle_ns(step))) / interval_ns !=
		       (end_ns + step_middle_ns(following) - following->from_ns) / interval_ns;
}

static int replay_piece(struct replay *replay, const struct piece *piece, const struct piece *next,
			struct error *err)
{
	const bool *must_stop = replay->hooks->must_stop;
	int result = 0;

	begin_piece(replay, piece);
	for (const struct step *step = piece->part->recording.steps.items;
	     !result && !*must_stop && step <= piece->last; step++) {
		if (step == piece->first && !replay->clock_end_ns)
			stream_put(replay->stream, RECORD_INTERVAL, step->from_ns,
				   &(struct interval_record){});
		replay->is_before = step < piece->first;
		replay->is_end_of_interval =
			!replay->is_before && ends_interval(replay, piece, step, next);
		if (!replay->is_before)
			replay->hooks->on_progress(replay->steps_done++, replay->step_count);
		result = replay_step(replay, step, err);
		if (result < 0 || *must_stop || !replay->is_end_of_interval)
			continue;
		release_advice(replay, true);
		stream_put(replay->stream, RECORD_INTERVAL, step->to_ns + replay->shift_ns,
			   &(struct interval_record){ step == piece->last && !next });
	}
	replay->end_ns = piece->last->to_ns + replay->shift_ns;
	replay->clock_end_ns = MAX(piece_range(piece).to_ns, 1);
	recording_rest(&piece->part->recording);
	return result;
}

int replay_events(const struct catalogue *catalogue, const struct replay_choices *choices,
		  const struct reader_hooks *hooks, struct error *err)
{
	cleanup(release) struct replay replay = { catalogue, choices, hooks,
						  .stream = hooks->stream };
	ARRAY(struct {
		const struct listed_piece *listed;
		struct piece piece;
	})
	chosen = {};
	int result = 0;

	array_for_each(listed, &catalogue->pieces) {
		struct piece piece = listed->piece;

		if (!piece_narrow(&piece, choices->range))
			continue;
		*array_add(&chosen) = (typeof(*chosen.items)){ listed, piece };
		replay.step_count += piece.last - piece.first + 1;
	}
	for (size_t i = 0; !result && !*hooks->must_stop && i < chosen.count; i++) {
		replay.listed = chosen.items[i].listed;
		result =
			replay_piece(&replay, &chosen.items[i].piece,
				     i + 1 < chosen.count ? &chosen.items[i + 1].piece : NULL, err);
	}
	array_free(&chosen);
	return result;
}
