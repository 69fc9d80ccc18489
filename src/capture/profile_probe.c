/* The user-space half of bpf/profile.bpf.c. */
#include <limits.h>
#include <sys/ioctl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/perf_buffer.h"
#include "capture/probe.h"

#define MAX_RATE_PATH "/proc/sys/kernel/perf_event_max_sample_rate"

struct profile_state {
	struct tracer *tracer;

	uint64_t reported_taken;
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	struct profile_state *state = context;
	long max_hz = file_read_number(MAX_RATE_PATH, LONG_MAX);

	/* Above it the kernel drops samples, and tells no BPF program. */
	if (tracer->options->sample_hz > (uint64_t)max_hz)
		return error_set(
			err, -ERANGE,
			"this kernel samples at no more than %ld Hz; lower -F, or raise " MAX_RATE_PATH,
			max_hz);
	state->tracer = tracer;
	return 0;
}

static int start_clock(struct profile_state *state, int cpu, struct error *err)
{
	const struct capture_options *options = state->tracer->options;
	struct loader *loader = &state->tracer->loader;
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SECOND / options->sample_hz,
		.disabled = true,
		.exclude_idle = true,
		.exclude_user = options->kernel_only,
	};
	cleanup_fd int fd = perf_open(&attributes, cpu);

	if (fd < 0 && errno == ENODEV) /* it is offline */
		return 0;
	if (fd < 0)
		return error_from_errno(err, "cannot sample CPU %d", cpu);
	return loader_attach_to_perf(loader, loader->bpf->progs.profile_sample, &fd, err);
}

static int start(void *context, struct error *err)
{
	struct profile_state *state = context;
	int result = 0;

	for (int cpu = 0; result == 0 && cpu < libbpf_num_possible_cpus(); cpu++)
		result = start_clock(state, cpu, err);
	return result;
}

static void handle(void *context, const struct event *event)
{
	struct profile_state *state = context;
	const struct stack_event *sample = (const void *)event;

	if (event->type != EVENT_SAMPLE)
		return;

	const struct stack *stack = stacks_resolve(state->tracer->stacks, sample);
	struct sample_record record = { record_thread_from(&sample->thread), stack->end,
					stack->was_copied };

	trace_put_stack(state->tracer, RECORD_SAMPLE, sample, stack, &record, sizeof(record));
	if (sample->sample.bad_close_limit)
		trace_put(state->tracer, &sample->thread, RECORD_BAD_CLOSE,
			  trace_time(state->tracer, event->time_ns),
			  (&(struct bad_close_record){ record.thread,
						       sample->sample.bad_close_limit }));
}

/* Closing waits for a sample that is under way, so the last count is exact. */
static void stop(void *context)
{
	struct loader *loader = &((struct profile_state *)context)->tracer->loader;

	loader_detach(loader, loader->bpf->progs.profile_sample);
}

static void summarize(void *context, bool is_last)
{
	struct profile_state *state = context;
	uint64_t taken =
		state->tracer->loader.live->samples_taken - state->tracer->routes.withheld_samples;

	(void)is_last;
	stream_put(state->tracer->stream, RECORD_SAMPLES_TAKEN, trace_now(state->tracer),
		   &(struct samples_taken_record){ taken - state->reported_taken });
	state->reported_taken = taken;
}

const struct probe profile_probe = {
	.prefix = "profile_",
	.state_size = sizeof(struct profile_state),
	.configure = configure,
	.start = start,
	.handle = handle,
	.stop = stop,
	.summarize = summarize,
};
