#include "model/trace.h"

#include <stdio.h>
#include <sys/param.h>

#include "stream/reader.h"

struct traced_target *trace_source(const struct trace *trace, uint32_t number)
{
	return table_find(&trace->sources, &number, sizeof(number));
}

static bool add_target(struct trace *trace, const struct record *record)
{
	const struct target_record *facts = record_body(record);
	struct traced_target *target = trace_source(trace, facts->target);

	if (!target && facts->target != trace->last_number + 1)
		return false;
	if (!target) {
		trace->last_number++;
		target = table_add(&trace->sources, &facts->target, sizeof(facts->target),
				   sizeof(*target));
		target->state = TARGET_ENDED;
	}
	target->restarts += target->facts.target != 0;
	target->facts = *facts;
	target_set_state(target, TARGET_RUNNING, record->time_ns);
	target->has_been_shown_ended = false;
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		target_set_string(target, i, record_string(record, i));
	return true;
}

static bool apply_to_target(struct trace *trace, const struct record *record)
{
	uint32_t number = *(const uint32_t *)record_body(record);

	if (!number || number > trace->last_number)
		return false;

	struct traced_target *source = trace_source(trace, number);
	const struct target_state_record *change = record_body(record);

	if (!source) {
		if (!record_traits_of(record->type)->is_remark)
			tally_add(&trace->lost, "long_after_end", 1);
		return true;
	}
	if (record->type == RECORD_COMMAND_LINE) {
		command_lines_add(&trace->groups.command_lines, record);
		return true;
	}
	if (record_has_thread(record))
		return target_add_record(groups_find(&trace->groups, source, record), &trace->code,
					 record);
	if (record->type == RECORD_LIMIT)
		return limits_add(&source->limits, record);
	if (record->type == RECORD_ADVICE) {
		if (*record_string(record, 0))
			tally_add(&source->advice, record_string(record, 0), 1);
		return true;
	}
	if (change->state <= TARGET_ENDED)
		target_set_state(source, change->state, record->time_ns);
	else if (change->state == TARGET_FORGOTTEN)
		source->is_forgotten = true;
	else
		return false;
	return true;
}

static int compare_shown(const void *left, const void *right)
{
	const struct traced_target *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(a->facts.target, b->facts.target) ?: compare_numbers(a->task.pid, b->task.pid) ?:
		compare_numbers(a->task.tid, b->task.tid) ?: compare_numbers(a->task_start_ns, b->task_start_ns) ?: strcmp(a->strings[TARGET_NAME], b->strings[TARGET_NAME]);
}

/* A target with no group is shown itself, so that it can say why it is empty. */
static void choose_shown(struct trace *trace)
{
	bool measures_own = trace->start.traits & TRAIT_BEHIND_OWN;

	trace->targets.count = 0;
	groups_finish(&trace->groups);
	table_for_each(struct traced_target, source, &trace->sources) {
		bool is_past = trace->start.is_open_ended && source->has_been_shown_ended &&
			       !source->has_records;

		target_set_state(source, source->state, trace->to_ns);
		target_finish(source, trace->from_ns, trace->to_ns);
		source->runq.measures_own = measures_own;
		if (!is_past && !groups_absorb(&trace->groups, source))
			*array_add(&trace->targets) = source;
		source->has_been_shown_ended = source->state == TARGET_ENDED;
	}
	table_for_each(struct traced_target, group, &trace->groups.by_key) {
		const struct traced_target *source = trace_source(trace, group->facts.target);

		target_finish(group, trace->from_ns, trace->to_ns);
		group->runq.measures_own = measures_own;
		group->frozen_ns = MAX(group->frozen_ns, source->frozen_ns);
		group->alive_ns = source->alive_ns;
		if (group->container) {
			group->container = source->strings[TARGET_NAME];
			group->state = source->state;
		}
		group->source_limits = &source->limits;
		*array_add(&trace->targets) = group;
	}
	array_sort(&trace->targets, compare_shown);
}

static bool end_interval(struct trace *trace, const struct record *record)
{
	if (record->time_ns < trace->from_ns)
		return false;
	trace->to_ns = record->time_ns;
	trace->is_last_interval = ((const struct interval_record *)record_body(record))->is_last;
	choose_shown(trace);
	return true;
}

static void add_gap(struct trace *trace, const struct record *record)
{
	const struct gap_record *gap = record_body(record);
	uint64_t earlier_ns =
		trace->gaps.count ? trace->gaps.items[trace->gaps.count - 1].with_earlier_ns : 0;

	if (gap->is_at_start)
		trace->start.realtime_ns += gap->length_ns;
	else
		*array_add(&trace->gaps) = (struct gap){ record->time_ns, gap->length_ns,
							 earlier_ns + gap->length_ns };
}

static bool apply(struct trace *trace, const struct record *record)
{
	const void *body = record_body(record);

	switch (record->type) {
	case RECORD_START:
		trace->start = *(const struct start_record *)body;
		snprintf(trace->clock_source, sizeof(trace->clock_source), "%s",
			 record_string(record, 0));
		return true;
	case RECORD_FILTERS:
		filters_add(&trace->filters, record);
		return true;
	case RECORD_TARGET:
		return add_target(trace, record);
	case RECORD_INTERVAL:
		return end_interval(trace, record);
	case RECORD_GAP:
		add_gap(trace, record);
		return true;
	case RECORD_LOST:
		tally_add(&trace->lost, record_string(record, 0),
			  ((const struct lost_record *)body)->count);
		return true;
	case RECORD_SAMPLES_TAKEN:
		trace->samples_taken += ((const struct samples_taken_record *)body)->count;
		return true;
	case RECORD_COUNTER:
		return counters_define(&trace->counters, record);
	case RECORD_FILE:
		return code_add_file(&trace->code, record);
	case RECORD_FRAME:
		return code_add_frame(&trace->code, record);
	case RECORD_NAME:
		return code_add_name(&trace->code, record);
	case RECORD_CODE_ENDED:
		return code_end_frames(&trace->code, record);
	case RECORD_SOURCE:
		return code_add_source(&trace->code, record);
	default:
		return !record_has_target(record) || apply_to_target(trace, record);
	}
}

enum trace_progress trace_apply(struct trace *trace, const struct record *record)
{
	if (!record_is_sound(record) || !apply(trace, stream_widen(&trace->widener, record)))
		return TRACE_BAD_RECORD;
	return record->type == RECORD_INTERVAL ? TRACE_INTERVAL_ENDED : TRACE_GOES_ON;
}

void trace_next_interval(struct trace *trace)
{
	trace->from_ns = trace->to_ns;
	trace->samples_taken = 0;
	table_clear(&trace->lost);
	trace->targets.count = 0;
	groups_clear(&trace->groups);
	if (!trace->is_branch)
		code_sweep(&trace->code, trace->to_ns);
	table_for_each(struct traced_target, source, &trace->sources) {
		target_clear_results(source);
		if (source->is_forgotten) {
			target_release_all(source);
			table_remove(&trace->sources, source);
		}
	}
}

void trace_release(struct trace *trace)
{
	trace_next_interval(trace);
	table_for_each(struct traced_target, source, &trace->sources)
		target_release_all(source);
	table_clear(&trace->sources);
	command_lines_release(&trace->groups.command_lines);
	array_free(&trace->targets);
	array_free(&trace->gaps);
	stream_release(&trace->widener);
	if (trace->is_branch)
		return;
	code_release(&trace->code);
	counters_release(&trace->counters);
	filters_release(&trace->filters);
}

struct trace trace_branch(const struct trace *trunk)
{
	struct trace branch = { .start = trunk->start,
				.filters = trunk->filters,
				.groups.by = trunk->groups.by,
				.code = trunk->code,
				.counters = trunk->counters,
				.is_branch = true };

	memcpy(branch.clock_source, trunk->clock_source, sizeof(branch.clock_source));
	return branch;
}

void trace_adopt(struct trace *branch, const struct traced_target *source)
{
	const uint32_t *number = &source->facts.target;

	target_copy_identity(table_add(&branch->sources, number, sizeof(*number), sizeof(*source)),
			     source);
	branch->last_number = MAX(branch->last_number, *number);
}

/* The clock at a time of the stream, with the gaps up to `through_ns`. */
static uint64_t clock_at(const struct trace *trace, uint64_t time_ns, uint64_t through_ns)
{
	size_t count = array_count_up_to(&trace->gaps, time_ns, through_ns);

	return trace->start.realtime_ns + time_ns +
	       (count ? trace->gaps.items[count - 1].with_earlier_ns : 0);
}

struct time_range trace_range(const struct trace *trace)
{
	return (struct time_range){ clock_at(trace, trace->from_ns, trace->from_ns),
				    clock_at(trace, trace->to_ns,
					     MAX(trace->to_ns, trace->from_ns + 1) - 1) };
}

struct time_range trace_gap_range(const struct trace *trace, const struct gap *gap)
{
	uint64_t end_ns = trace->start.realtime_ns + gap->time_ns + gap->with_earlier_ns;

	return (struct time_range){ end_ns - gap->length_ns, end_ns };
}

bool trace_shows_gap(const struct trace *trace, const struct gap *gap)
{
	return gap->length_ns > 0 && gap->time_ns >= trace->from_ns && gap->time_ns < trace->to_ns;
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
