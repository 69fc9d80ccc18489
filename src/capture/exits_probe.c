/* The user-space half of bpf/exits.bpf.c. */
#include "base/clock.h"
#include "capture/probe.h"

/* Of a process whose start is a good part of its cost. */
#define SHORT_LIFE_NS (3 * NS_PER_SECOND)
#define SHORT_CPU_NS NS_PER_SECOND

struct exits_key {
	uint32_t target;
	char comm[COMM_SIZE];
};

struct exits_state {
	struct tracer *tracer;
	struct table short_lived; /* of struct exits_record, since the last flush */
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	(void)err;
	((struct exits_state *)context)->tracer = tracer;
	return 0;
}

static void handle(void *context, const struct event *event)
{
	struct exits_state *state = context;
	const struct exit_event *ended = (const void *)event;

	if (event->type != EVENT_EXIT ||
	    (!ended->was_killed_for_memory &&
	     (ended->life_ns >= SHORT_LIFE_NS || ended->cpu_ns >= SHORT_CPU_NS)))
		return;

	struct exits_record record = { record_thread_from(&ended->thread),
				       ended->was_killed_for_memory ? EXIT_KILLED_FOR_MEMORY
								    : EXIT_SHORT_LIVED,
				       1, ended->cpu_ns, ended->life_ns };

	if (ended->was_killed_for_memory || state->tracer->options->split) {
		trace_put(state->tracer, &ended->thread, RECORD_EXITS,
			  trace_time(state->tracer, event->time_ns), &record);
		return;
	}

	struct exits_key key = { .target = ended->thread.target };

	memcpy(key.comm, ended->thread.process_comm,
	       strnlen(ended->thread.process_comm, sizeof(key.comm)));

	struct exits_record *sum =
		table_find_or_add(&state->short_lived, &key, sizeof(key), sizeof(*sum));

	record.count += sum->count;
	record.cpu_ns += sum->cpu_ns;
	record.life_ns += sum->life_ns;
	*sum = record;
}

static void summarize(void *context, bool is_last)
{
	struct exits_state *state = context;

	(void)is_last;
	table_for_each(struct exits_record, sum, &state->short_lived)
		stream_put(state->tracer->stream, RECORD_EXITS, trace_now(state->tracer), sum);
	table_clear(&state->short_lived);
}

static int flush(void *context, struct error *err)
{
	(void)err;
	summarize(context, false);
	return 0;
}

static void release(void *context)
{
	table_clear(&((struct exits_state *)context)->short_lived);
}

const struct probe exits_probe = {
	.prefix = "ended_",
	.state_size = sizeof(struct exits_state),
	.configure = configure,
	.handle = handle,
	.flush = flush,
	.summarize = summarize,
	.release = release,
};
