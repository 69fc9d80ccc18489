/* What a probe provides, and what it has to work with. */
#pragma once

#include "capture/capture.h"
#include "capture/loader.h"
#include "capture/pump.h"

struct tracer {
	const struct scope *scope;
	const struct capture_options *options;
	struct stream *stream;
	struct loader loader;
	struct pump *pump;
	/* Made by the first probe that takes stacks, and shared. */
	struct stacks *stacks;
	/* On the kernel's monotonic clock, as the times of events are. */
	uint64_t start_ns;
};

/* A record's time, from an event's. */
static inline uint64_t trace_time(const struct tracer *tracer, uint64_t kernel_ns)
{
	return kernel_ns > tracer->start_ns ? kernel_ns - tracer->start_ns : 0;
}

static inline uint64_t trace_now(const struct tracer *tracer)
{
	return trace_time(tracer, loader_now_ns(&tracer->loader));
}

static inline void trace_loss(const struct tracer *tracer, const char *cause, uint64_t count)
{
	if (count)
		stream_put(tracer->stream, RECORD_LOST, trace_now(tracer),
			   &(struct lost_record){ count }, cause);
}

static inline struct record_thread record_thread_from(const struct thread_identity *identity)
{
	struct record_thread thread = { identity->target, identity->pid, identity->tid,
					identity->container_pid, "" };

	memcpy(thread.comm, identity->comm, sizeof(thread.comm));
	return thread;
}

/* Each function gets the probe's own zeroed state. All but `configure` and `handle` are optional.
 */
struct probe {
	/* Its BPF programs and maps are those whose names start with this. */
	const char *prefix;
	size_t state_size;

	/* Before the load. */
	int (*configure)(void *state, struct tracer *tracer, struct error *err);
	/* Once its programs are attached, before the trace starts. */
	int (*start)(void *state, struct error *err);
	void (*handle)(void *state, const struct event *event);
	void (*target_ended)(void *state, uint32_t target);
	/* At the end of an interval: `pause` while the probes are still live, then `flush`. */
	int (*pause)(void *state, bool is_last, struct error *err);
	/* Returns 1 to be called again once the ring has been drained. */
	int (*flush)(void *state, struct error *err);
	/* When all of the interval's events have been handled. */
	void (*summarize)(void *state, bool is_last);
	void (*release)(void *state);
};

extern const struct probe profile_probe;
extern const struct probe syscall_probe;
