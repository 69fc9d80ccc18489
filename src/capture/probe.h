/* What a probe provides, and what it has to work with. */
#pragma once

#include "capture/capture.h"
#include "kernel/loader.h"
#include "kernel/ring_reader.h"
#include "capture/routes.h"
#include "stacks/stacks.h"

struct target_entry;

struct tracer {
	const struct scope *scope;
	const struct capture_options *options;
	/* Those that run, which may be more or fewer than the options name. */
	uint32_t probes;
	/* The inlet of `routes`. Its records name a target by its tag. */
	struct stream *stream;
	struct routes routes;
	const struct target_table *targets;
	struct loader loader;
	struct ring_reader *ring_reader;
	/* Set by the probe that wants blocked threads: see struct sleeper and struct listed_thread.
	 */
	void (*meet_sleeper)(void *state, const void *sleeper);
	void (*meet_thread)(void *state, const void *thread);
	void *waits_state;
	/* What the user should know of how the trace is made; or NULL. */
	char *notice;
	/* NULL unless a probe takes stacks. */
	struct stacks *stacks;
	/* On the kernel's monotonic clock, as the times of events are. Until then, all is at 0. */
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
	struct record_thread thread = { .target = identity->target,
					.pid = identity->shown_pid,
					.tid = identity->shown_tid,
					.container_pid = identity->container_pid,
					.birth = identity->birth,
					.cgroup_namespace = identity->cgroup_namespace };

	memcpy(thread.comm, identity->comm, sizeof(thread.comm));
	memcpy(thread.process_comm, identity->process_comm, sizeof(thread.process_comm));
	return thread;
}

static inline struct record_extras extras_of(const struct tracer *tracer,
					     const struct thread_identity *identity)
{
	return (struct record_extras){ trace_time(tracer, identity->start_ns) };
}

/* Writes a record whose body starts with that thread. */
#define trace_put(tracer, identity, ...) \
	stream_put_with((tracer)->stream, extras_of(tracer, identity), __VA_ARGS__)

/* The same for an event with a stack, whose frames become the record's tail. */
static inline void trace_put_stack(struct tracer *tracer, enum record_type type,
				   const struct stack_event *event, const struct stack *stack,
				   const void *body, size_t body_size)
{
	stream_begin_with(tracer->stream, extras_of(tracer, &event->thread), type,
			  trace_time(tracer, event->header.time_ns), body, body_size);
	stream_add_bytes(tracer->stream, stack->frames.items,
			 stack->frames.count * sizeof(uint32_t));
	stream_end(tracer->stream);
}

/* For sums, which are sent long after the thread was looked at. */
static inline struct record_thread record_thread_as_of(const struct tracer *tracer,
						       const struct thread_identity *identity,
						       uint64_t kernel_ns)
{
	struct record_thread thread = record_thread_from(identity);

	thread.named_ns = trace_time(tracer, kernel_ns) ?: 1;
	return thread;
}

/* Each function gets the probe's own zeroed state. All but `configure` are optional. */
struct probe {
	/* Its BPF programs and maps are those whose names start with this; NULL if it has none. */
	const char *prefix;
	size_t state_size;

	/* Enables those of its programs that depend on the kernel. Fails if the kernel has no hook.
	 */
	int (*choose_hooks)(struct loader *loader, struct error *err);
	/* Before the load. */
	int (*configure)(void *state, struct tracer *tracer, struct error *err);
	/* Once its programs are attached, before the trace starts. */
	int (*start)(void *state, struct error *err);
	/* For each target, at the start or when it is found. */
	void (*meet)(void *state, const struct target_entry *entry);
	void (*handle)(void *state, const struct event *event);
	/* At least every CAPTURE_POLL_NS. */
	int (*poll)(void *state, struct error *err);
	/* At the end of an interval, while the probes are still live. */
	int (*pause)(void *state, bool is_last, struct error *err);
	/* After the last `pause`, once nothing is counted any more. */
	void (*stop)(void *state);
	/* Each second, and after `pause`. Returns 1 to be called again once the ring is drained. */
	int (*flush)(void *state, struct error *err);
	/* When all of the interval's events have been handled. */
	void (*summarize)(void *state, bool is_last);
	void (*release)(void *state);
};

extern const struct probe block_probe;
extern const struct probe profile_probe;
extern const struct probe stat_probe;
extern const struct probe syscall_probe;
extern const struct probe offcpu_probe;
extern const struct probe runq_probe;
extern const struct probe limits_probe;
extern const struct probe command_line_probe;
extern const struct probe net_probe;
extern const struct probe exits_probe;
