/* The user-space half of bpf/wait_stacks.h. */

#include "base/cleanup.h"
#include "stacks/sleeper.h"
#include "capture/threads.h"

#define DEFAULT_STACKS 262144
/*
 * The kernel forgets a stack after one idle round, and may just then have found it. The sums of one
 * more round may be on their way.
 */
#define KEPT_ROUNDS 4

struct known_stack {
	struct wait_record record;
	struct record_extras extras;
	uint64_t used_in_round;
	bool is_cut_short;
	size_t depth;
	uint32_t frames[];
};

typedef ARRAY(uint64_t) age_list;

struct offcpu_state {
	struct tracer *tracer;
	struct table by_id;
	/* By id, the ages of the waits that are open at the end of this interval. */
	struct table open_waits;
};

static void remember(struct offcpu_state *state, const struct stack_event *event)
{
	struct known_stack *known =
		table_find(&state->by_id, &event->wait.id, sizeof(event->wait.id));

	if (!known) {
		const struct stack *stack = stacks_resolve(state->tracer->stacks, event);
		size_t size = stack->frames.count * sizeof(*known->frames);

		known = table_add(&state->by_id, &event->wait.id, sizeof(event->wait.id),
				  sizeof(*known) + size);
		known->record = (struct wait_record){
			.sample = { record_thread_as_of(state->tracer, &event->thread,
							event->header.time_ns),
				    stack->end, stack->was_copied },
			.facts = event->wait.facts
		};
		known->extras = extras_of(state->tracer, &event->thread);
		known->is_cut_short = stack->is_cut_short;
		known->depth = stack->frames.count;
		if (size)
			memcpy(known->frames, stack->frames.items, size);
	}
	known->used_in_round = state->tracer->loader.live->flush_round;
}

static void meet_sleeper(void *context, const void *sleeper)
{
	struct offcpu_state *state = context;
	cleanup_free struct stack_event *event = sleeper_as_event(sleeper);

	stacks_submit(state->tracer->stacks, &event->header);
}

static void meet_open_wait(void *context, const void *item)
{
	struct offcpu_state *state = context;
	const struct open_wait *wait = item;
	age_list *ages =
		table_find_or_add(&state->open_waits, &wait->id, sizeof(wait->id), sizeof(*ages));

	*array_add(ages) = wait->age_ns;
}

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	const struct capture_options *options = tracer->options;
	struct offcpu_state *state = context;
	struct probes *bpf = tracer->loader.bpf;

	(void)err;
	state->tracer = tracer;
	tracer->meet_sleeper = meet_sleeper;
	tracer->meet_open_wait = meet_open_wait;
	tracer->waits_state = state;
	threads_enable(tracer);
	return bpf_map__set_max_entries(bpf->maps.wait_sums, options->map_size ?: DEFAULT_STACKS);
}

static void put_record(struct tracer *tracer, const struct waits_event *event,
		       const struct wait_record *record, const struct known_stack *known)
{
	stream_begin_with(tracer->stream, known ? known->extras : (struct record_extras){},
			  RECORD_WAIT, trace_time(tracer, event->header.time_ns), record,
			  sizeof(*record));
	if (known)
		stream_add_bytes(tracer->stream, known->frames,
				 known->depth * sizeof(*known->frames));
	stream_end(tracer->stream);
}

static void put_waits(struct offcpu_state *state, const struct waits_event *event)
{
	struct known_stack *known = table_find(&state->by_id, &event->id, sizeof(event->id));
	bool is_disk_only = state->tracer->options->blocked_states == BLOCKED_ON_DISK;
	struct wait_record record =
		known ? known->record
		      : (struct wait_record){ .sample = { .thread.target = event->id,
							  .end = STACK_RING_FULL },
					      .facts = is_disk_only ? WAIT_UNINTERRUPTIBLE : 0 };
	const age_list *ages = table_find(&state->open_waits, &event->id, sizeof(event->id));
	uint32_t open = event->sum.open;

	if (known)
		known->used_in_round = state->tracer->loader.live->flush_round;
	if (!event->sum.total_ns && !event->sum.ended && !event->sum.open)
		return;
	if (!known && event->id > IGNORED_TAG) {
		trace_loss(state->tracer, "wait_without_stack", event->sum.ended + event->sum.open);
		return;
	}
	if (known && known->is_cut_short)
		stacks_note_cut_short(state->tracer->stacks, record.sample.thread.target);
	record.total_ns = event->sum.total_ns;
	record.ended = event->sum.ended;
	/* Each open wait whose age is known has a record of its own. The first one has the sums. */
	for (size_t i = 0; ages && i < ages->count && open; i++, open--) {
		record.open = 1;
		record.open_ns = ages->items[i];
		put_record(state->tracer, event, &record, known);
		record.total_ns = record.ended = record.open_ns = 0;
	}
	record.open = open;
	if (record.total_ns || record.ended || record.open)
		put_record(state->tracer, event, &record, known);
}

static void handle(void *context, const struct event *event)
{
	if (event->type == EVENT_WAIT_STACK)
		remember(context, (const void *)event);
	else if (event->type == EVENT_WAITS)
		put_waits(context, (const void *)event);
}

static int flush(void *context, struct error *err)
{
	struct offcpu_state *state = context;
	const struct loader *loader = &state->tracer->loader;
	bool is_behind = stacks_are_behind(state->tracer->stacks);

	table_for_each(struct known_stack, known, &state->by_id)
		if (!is_behind && known->used_in_round + KEPT_ROUNDS < loader->live->flush_round)
			table_remove(&state->by_id, known);
	return loader_run(loader->bpf->progs.wait_flush, err);
}

static void forget_open_waits(void *context, bool is_last)
{
	struct offcpu_state *state = context;

	(void)is_last;
	table_for_each(age_list, ages, &state->open_waits)
		array_free(ages);
	table_clear(&state->open_waits);
}

static void release(void *context)
{
	forget_open_waits(context, true);
	table_clear(&((struct offcpu_state *)context)->by_id);
}

const struct probe offcpu_probe = {
	.prefix = "wait_",
	.state_size = sizeof(struct offcpu_state),
	.configure = configure,
	.handle = handle,
	.flush = flush,
	.summarize = forget_open_waits,
	.release = release,
};
