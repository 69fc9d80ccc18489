#include "model/trace.h"

#include "stream/reader.h"

static bool add_target(struct trace *trace, const struct record *record)
{
	const struct target_record *facts = record_body(record);

	if (facts->target != trace->targets.count + 1)
		return false;

	struct traced_target *target = array_add(&trace->targets);

	target->facts = *facts;
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		target->strings[i] = must_copy_string(record_string(record, i));
	return true;
}

/* The body of each of these starts with the target's number. */
static bool apply_to_target(struct trace *trace, const struct record *record)
{
	uint32_t number = *(const uint32_t *)record_body(record);

	if (!number || number > trace->targets.count)
		return false;

	struct traced_target *target = &trace->targets.items[number - 1];
	const struct target_state_record *change = record_body(record);

	switch (record->type) {
	case RECORD_TARGET_STATE:
		if (change->state > TARGET_ENDED)
			return false;
		target->state = change->state;
		return true;
	case RECORD_ADVICE:
		tally_add(&target->advice, record_string(record, 0), 1);
		return true;
	case RECORD_CALLS:
		syscalls_add_calls(&target->syscalls, record);
		return true;
	case RECORD_OPEN_CALL:
		syscalls_add_open_call(&target->syscalls, record);
		return true;
	default:
		if (!code_has_frames(&trace->code, record))
			return false;
		if (record->type == RECORD_SLOW_CALL)
			slow_calls_add(&target->slow_calls, record);
		else
			profile_add_sample(&target->profile, record);
		return true;
	}
}

static bool end_interval(struct trace *trace, const struct record *record)
{
	if (record->time_ns < trace->from_ns)
		return false;
	trace->to_ns = record->time_ns;
	trace->is_last_interval = ((const struct interval_record *)record_body(record))->is_last;
	array_for_each(target, &trace->targets) {
		syscalls_finish(&target->syscalls);
		slow_calls_finish(&target->slow_calls);
	}
	return true;
}

static bool apply(struct trace *trace, const struct record *record)
{
	const void *body = record_body(record);

	switch (record->type) {
	case RECORD_START:
		trace->start = *(const struct start_record *)body;
		return true;
	case RECORD_TARGET:
		return add_target(trace, record);
	case RECORD_INTERVAL:
		return end_interval(trace, record);
	case RECORD_LOST:
		tally_add(&trace->lost, record_string(record, 0),
			  ((const struct lost_record *)body)->count);
		return true;
	case RECORD_SAMPLES_TAKEN:
		trace->samples_taken += ((const struct samples_taken_record *)body)->count;
		return true;
	case RECORD_FILE:
		return code_add_file(&trace->code, record);
	case RECORD_FRAME:
		return code_add_frame(&trace->code, record);
	case RECORD_NAME:
		return code_add_name(&trace->code, record);
	case RECORD_SOURCE:
		return code_add_source(&trace->code, record);
	case RECORD_TARGET_STATE:
	case RECORD_ADVICE:
	case RECORD_CALLS:
	case RECORD_OPEN_CALL:
	case RECORD_SAMPLE:
	case RECORD_SLOW_CALL:
		return apply_to_target(trace, record);
	default:
		return true;
	}
}

enum trace_progress trace_apply(struct trace *trace, const struct record *record)
{
	if (!record_is_sound(record) || !apply(trace, record))
		return TRACE_BAD_RECORD;
	return record->type == RECORD_INTERVAL ? TRACE_INTERVAL_ENDED : TRACE_GOES_ON;
}

void trace_next_interval(struct trace *trace)
{
	trace->from_ns = trace->to_ns;
	trace->samples_taken = 0;
	table_clear(&trace->lost);
	array_for_each(target, &trace->targets) {
		table_clear(&target->advice);
		syscalls_clear(&target->syscalls);
		slow_calls_clear(&target->slow_calls);
		profile_clear(&target->profile);
	}
}

void trace_release(struct trace *trace)
{
	trace_next_interval(trace);
	array_for_each(target, &trace->targets)
		for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
			free(target->strings[i]);
	array_free(&trace->targets);
	code_release(&trace->code);
}

const char *target_state_name(enum target_state state)
{
	static const char *const names[] = {
		[TARGET_RUNNING] = "running", [TARGET_FROZEN] = "frozen", [TARGET_ENDED] = "ended"
	};

	return names[state];
}

const char *trace_why_empty(const struct trace *trace, const struct traced_target *target)
{
	/* Losses are not kept by target, so any of them may have been this one's. */
	if (table_count(&trace->lost))
		return "lost";
	return target->state == TARGET_RUNNING ? "idle" : target_state_name(target->state);
}
