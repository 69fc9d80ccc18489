/* The user-space half of bpf/wait_stacks.h. */

#include "base/cleanup.h"
#include "capture/lock_owners.h"
#include "capture/map_sizes.h"
#include "capture/threads.h"
#include "stacks/sleeper.h"

#define LEAST_STACKS 262144
#define STACKS_PER_TARGET 256
#define LEAST_LINKS 65536
#define LINKS_PER_TARGET 128

typedef ARRAY(uint64_t) age_list;

struct offcpu_state {
	struct tracer *tracer;
	struct known_stacks stacks;
	struct links links;
	/* At the end of this interval: all threads, and by id the ages of their waits. */
	thread_list threads;
	struct table open_waits;
};

static void meet_sleeper(void *context, const void *sleeper)
{
	struct offcpu_state *state = context;
	cleanup_free struct stack_event *event = sleeper_as_event(sleeper);

	stacks_submit(state->tracer->stacks, &event->header);
}

static void meet_thread(void *context, const void *item)
{
	struct offcpu_state *state = context;
	const struct listed_thread *thread = item;

	*array_add(&state->threads) = *thread;
	if (!thread->wait_id)
		return;

	age_list *ages = table_find_or_add(&state->open_waits, &thread->wait_id,
					   sizeof(thread->wait_id), sizeof(*ages));

	*array_add(ages) = thread->age_ns;
}

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	const struct capture_options *options = tracer->options;
	struct offcpu_state *state = context;
	struct probes *bpf = tracer->loader.bpf;
	uint32_t most = map_size_for(options, tracer->scope, LEAST_STACKS, STACKS_PER_TARGET);

	(void)err;
	state->tracer = state->stacks.tracer = tracer;
	state->links.stacks = &state->stacks;
	tracer->meet_sleeper = meet_sleeper;
	tracer->meet_thread = meet_thread;
	tracer->waits_state = state;
	threads_enable(tracer);
	if (!tracer->loader.settings.follows_wakers)
		return bpf_map__set_max_entries(bpf->maps.wait_sums, most);
	loader_enable(&tracer->loader, "wake_");
	neighbour_names_init(&state->links.names, tracer);
	return bpf_map__set_max_entries(bpf->maps.wait_sums, most)
		       ?: bpf_map__set_max_entries(bpf->maps.wake_links,
						   map_size_for(options, tracer->scope, LEAST_LINKS,
								LINKS_PER_TARGET));
}

static void put_record(struct tracer *tracer, const struct waits_event *event,
		       const struct wait_record *record, const struct known_stack *known)
{
	stream_begin_with(tracer->stream, known ? known->extras : (struct record_extras){},
			  RECORD_WAIT, trace_time(tracer, event->header.time_ns), record,
			  sizeof(*record));
	known_stack_add_frames(tracer->stream, known);
	stream_end(tracer->stream);
}

static void put_waits(struct offcpu_state *state, const struct waits_event *event)
{
	const struct known_stack *known = known_stacks_use(&state->stacks, event->id);
	bool is_disk_only = state->tracer->options->blocked_states == BLOCKED_ON_DISK;
	struct wait_record record =
		known ? (struct wait_record){ .sample = known->sample, .facts = known->facts }
		      : (struct wait_record){ .sample = { .thread.target = event->id,
							  .end = STACK_RING_FULL },
					      .facts = is_disk_only ? WAIT_UNINTERRUPTIBLE : 0 };
	const age_list *ages = table_find(&state->open_waits, &event->id, sizeof(event->id));
	uint32_t open = event->sum.open;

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
	struct offcpu_state *state = context;

	if (event->type == EVENT_WAIT_STACK || event->type == EVENT_WAKER_STACK)
		known_stacks_add(&state->stacks, (const void *)event);
	else if (event->type == EVENT_WAITS)
		put_waits(state, (const void *)event);
	else if (event->type == EVENT_LINK)
		links_put_wakes(&state->links, (const void *)event);
}

static int flush(void *context, struct error *err)
{
	struct offcpu_state *state = context;
	const struct loader *loader = &state->tracer->loader;

	known_stacks_sweep(&state->stacks);

	int more = program_run(loader->bpf->progs.wait_flush, err);

	if (more || !loader->settings.follows_wakers)
		return more;
	neighbour_names_sweep(&state->links.names);
	return program_run(loader->bpf->progs.wake_flush, err);
}

static void forget_threads(struct offcpu_state *state)
{
	table_for_each(age_list, ages, &state->open_waits)
		array_free(ages);
	table_clear(&state->open_waits);
	array_free(&state->threads);
}

static void summarize(void *context, bool is_last)
{
	struct offcpu_state *state = context;

	(void)is_last;
	lock_owners_put(&state->links, &state->threads);
	forget_threads(state);
}

static void release(void *context)
{
	struct offcpu_state *state = context;

	forget_threads(state);
	table_clear(&state->stacks.by_id);
	neighbour_names_release(&state->links.names);
}

const struct probe offcpu_probe = {
	.prefix = "wait_",
	.state_size = sizeof(struct offcpu_state),
	.configure = configure,
	.handle = handle,
	.flush = flush,
	.summarize = summarize,
	.release = release,
};
