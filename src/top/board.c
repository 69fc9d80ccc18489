#include "top/board.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "recording/segment.h"
#include "view/findings.h"

#define HISTORY_NS (60 * NS_PER_SECOND)
#define MAX_HISTORY_SIZE (12 << 20)
#define WINDOW_NS (5 * NS_PER_SECOND)
/* So that a service with a request every few seconds does not blink. */
#define SUSPICION_NS (3 * NS_PER_SECOND)
/* Above any time a second, so that the rank decides first. */
#define WEIGHT_OF_RANK 1e9

bool steps_are_too_many(const struct step_records *steps, size_t count)
{
	size_t size = 0;

	for (size_t i = 0; i < count; i++)
		size += steps[i].events.capacity;
	return count > 1 &&
	       (size > MAX_HISTORY_SIZE || steps[count - 1].to_ns - steps[1].from_ns >= HISTORY_NS);
}

static void clear_rows(struct board *board)
{
	array_for_each(row, &board->rows) {
		free(row->key);
		free(row->name);
		free(row->culprit);
		free(row->summary);
	}
	board->rows.count = 0;
}

static void keep(struct board *board, struct step_records *step)
{
	bool begins_minute = step->from_ns / HISTORY_NS != step->to_ns / HISTORY_NS;

	definitions_take(&board->definitions, step);
	/* A long pause has cut the history here. */
	if (step->has_lost_events) {
		array_for_each(old, &board->history)
			step_records_next(old);
		board->history.count = 0;
		step_records_next(step);
		return;
	}
	*array_add(&board->history) = *step;
	*step = (struct step_records){};
	while (steps_are_too_many(board->history.items, board->history.count)) {
		step_records_next(board->history.items);
		memmove(board->history.items, board->history.items + 1,
			--board->history.count * sizeof(*step));
	}
	if (begins_minute)
		definitions_forget_before(&board->definitions, board->history.items->from_ns);
}

static bool end_interval(struct trace *trace, const struct step_records *step)
{
	struct {
		struct record header;
		struct interval_record body;
	} end = { { sizeof(end), RECORD_INTERVAL, sizeof(end.body), step->to_ns },
		  { step->is_last } };

	return trace_apply(trace, &end.header) == TRACE_INTERVAL_ENDED;
}

bool board_take(struct board *board, struct step_records *step)
{
	bool is_sound = true;

	clear_rows(board);
	if (board->has_interval)
		trace_next_interval(&board->trace);
	records_for_each(record, &step->definitions) is_sound &=
		trace_apply(&board->trace, record) != TRACE_BAD_RECORD;
	records_for_each(record, &step->events) is_sound &=
		trace_apply(&board->trace, record) != TRACE_BAD_RECORD;
	board->has_interval = end_interval(&board->trace, step);
	keep(board, step);
	return is_sound && board->has_interval;
}

/* A target is adopted as it is now. Its first change says how it was when the window began. */
static void replay_states(struct trace *window, const struct step_records *first,
			  const struct step_records *end)
{
	cleanup(table_clear) struct table changed = {};

	table_for_each(struct traced_target, target, &window->sources)
		target->state_ns = window->from_ns;
	for (const struct step_records *step = first; step < end; step++) {
		records_for_each(record, &step->definitions)
		{
			const struct target_state_record *change = record_body(record);
			struct traced_target *target =
				record->type == RECORD_TARGET_STATE
					? trace_source(window, change->target)
					: NULL;

			if (!target || target->state == TARGET_ENDED ||
			    change->state > TARGET_FROZEN)
				continue;

			bool *has_changed = table_find_or_add(&changed, &change->target,
							      sizeof(change->target), sizeof(bool));

			if (!*has_changed)
				target->state = change->state == TARGET_FROZEN ? TARGET_RUNNING
									       : TARGET_FROZEN;
			*has_changed = true;
			trace_apply(window, record);
		}
	}
}

struct trace board_window(const struct board *board, const struct table *numbers)
{
	const struct step_records *end = board->history.items + board->history.count,
				  *first = end - 1;
	struct trace window = trace_branch(&board->trace);

	while (first > board->history.items &&
	       end[-1].to_ns - (first[-1].from_ns + first[-1].to_ns) / 2 < WINDOW_NS)
		first--;
	window.from_ns = first->from_ns;
	table_for_each(struct traced_target, source, &board->trace.sources)
		if (table_find(numbers, &source->facts.target, sizeof(source->facts.target)))
			trace_adopt(&window, source);
	replay_states(&window, first, end);
	for (const struct step_records *step = first; step < end; step++) {
		records_for_each(record, &step->events)
		{
			if (record_has_target(record) &&
			    !trace_source(&window, *record_subject(record)))
				continue;

			cleanup_free struct record *copy = must_copy(record, record->size);

			if (step == end - 1 || record_outlast_interval(copy))
				trace_apply(&window, copy);
		}
	}
	end_interval(&window, end - 1);
	return window;
}

const struct traced_target *window_target(const struct trace *window, const struct row *row)
{
	trace_for_each_target(target, window) {
		if (target->facts.target != row->target->facts.target &&
		    window->groups.by != BY_POD)
			continue;

		cleanup_free char *key = target_key(target);

		if (strcmp(key, row->key) == 0)
			return target;
	}
	return NULL;
}

/* A pod's row is made of all its containers. */
void board_add_sources(const struct board *board, const struct traced_target *target,
		       struct table *numbers, uint64_t value)
{
	table_for_each(struct traced_target, source, &board->trace.sources)
		if (source->facts.target == target->facts.target ||
		    (board->trace.groups.by == BY_POD && *target->strings[TARGET_POD] &&
		     strcmp(source->strings[TARGET_POD], target->strings[TARGET_POD]) == 0))
			*(uint64_t *)table_find_or_add(numbers, &source->facts.target,
						       sizeof(source->facts.target),
						       sizeof(value)) = value;
}

/* No thread of it ran or was ready to, and nobody waits for it. */
static bool is_asleep(const struct board *board, const struct traced_target *target)
{
	return board->trace.groups.by == BY_CONTAINER && target->state == TARGET_RUNNING &&
	       !target->frozen_ns && !target->runq.total_ns[TIME_RUNNING] &&
	       !runq_waiting_ns(&target->runq) && !target->runq.total_ns[TIME_THROTTLED] &&
	       net_is_empty(&target->net);
}

/* Returns whether it may be in trouble. */
static bool measure(const struct board *board, struct row *row)
{
	const struct traced_target *target = row->target;
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(&board->trace, target);
	const struct facts *facts = &diagnosis.facts;
	const struct request_time *requests = &facts->requests;
	double interval_ns = MAX(facts->interval_ns, 1);

	row->cpus = target->runq.total_ns[TIME_RUNNING] / interval_ns;
	row->requests_per_second = requests->answered.count * (NS_PER_SECOND / interval_ns);
	row->p99_ns = histogram_percentile(&requests->answered, 99);
	row->serves = requests->busiest;
	row->is_lower_bound = requests->is_lower_bound;
	memcpy(row->parts_ns,
	       requests->count && requests->total_ns ? requests->parts_ns : facts->threads.parts_ns,
	       sizeof(row->parts_ns));
	return diagnosis.findings.items->rule != &nothing_rule ||
	       (is_asleep(board, target) && thread_time_busy_ns(&facts->threads));
}

/* One that slept well through the last interval, and has slept on, need not be judged again. */
static void add_row(struct board *board, const struct traced_target *target,
		    const struct table *slept)
{
	const uint32_t *number = &target->facts.target;
	struct row *row = array_add(&board->rows);

	*row = (struct row){ .target = target,
			     .key = target_key(target),
			     .name = target_full_name(target) };
	if (!(is_asleep(board, target) && table_find(slept, number, sizeof(*number))) &&
	    measure(board, row))
		board_add_sources(board, target, &board->troubled, board->trace.to_ns);
	else if (is_asleep(board, target))
		table_add(&board->sleeping, number, sizeof(*number), 0);
}

static void add_finding(struct row *row, const struct trace *window,
			const struct traced_target *target)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(window, target);
	const struct finding *first = diagnosis.findings.items;

	if (first->rule == &nothing_rule)
		return;
	row->rule = first->rule;
	row->culprit = finding_culprit(&diagnosis, first);
	row->summary = finding_summary(&diagnosis, first, false);
	row->badness = (first->rank + 1) * WEIGHT_OF_RANK +
		       (double)finding_time_ns(first) / MAX(diagnosis.facts.interval_ns, 1);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare_numbers(b->badness, a->badness) ?: compare_numbers((int)(b->cpus * 100), (int)(a->cpus * 100)) ?: strcmp(a->name, b->name);
}

/* The window is made only for those that have looked troubled, so that idle ones cost little. */
void board_judge(struct board *board)
{
	cleanup(table_clear) struct table slept = {};

	if (board->judged_ns == board->trace.from_ns)
		slept = board->sleeping;
	else
		table_clear(&board->sleeping);
	board->sleeping = (struct table){};
	board->judged_ns = board->trace.to_ns;
	clear_rows(board);
	trace_for_each_target(target, &board->trace)
		add_row(board, target, &slept);
	table_for_each(uint64_t, found_ns, &board->troubled)
		if (*found_ns + SUSPICION_NS < board->trace.to_ns)
			table_remove(&board->troubled, found_ns);
	if (table_count(&board->troubled)) {
		cleanup(trace_release) struct trace window = board_window(board, &board->troubled);

		array_for_each(row, &board->rows) {
			const struct traced_target *target = window_target(&window, row);

			if (target)
				add_finding(row, &window, target);
		}
	}
	array_sort(&board->rows, compare_rows);
}

int board_save(struct board *board, int fd)
{
	const struct step_records *last = &board->history.items[board->history.count - 1];
	cleanup(segment_release) struct segment segment = {};

	segment_begin(&segment, &board->definitions, board->history.items->from_ns,
		      board->trace.start.realtime_ns);
	array_for_each(step, &board->history)
		segment_add_step(&segment, step, step == last);
	format_add_mark(&segment.bytes, CHUNK_END, last->to_ns);
	return write_all(fd, segment.bytes.items, segment.bytes.count);
}

void board_release(struct board *board)
{
	clear_rows(board);
	array_free(&board->rows);
	array_for_each(step, &board->history)
		step_records_next(step);
	array_free(&board->history);
	table_clear(&board->troubled);
	table_clear(&board->sleeping);
	definitions_release(&board->definitions);
	trace_release(&board->trace);
}
