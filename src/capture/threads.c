#include "capture/threads.h"

#include <sys/param.h>
#include <unistd.h>

#define CLOCK_COMPARISONS 3

static bool is_enabled(const struct tracer *tracer)
{
	return bpf_program__autoload(tracer->loader.bpf->progs.sched_switch);
}

void threads_enable(struct tracer *tracer)
{
	loader_enable(&tracer->loader, "sched_");
}

/* Sleeping makes the switch at which that is done. */
static int64_t measure_clock_offset_ns(struct loader *loader)
{
	if (loader->live->has_turns_of_gate)
		return gate_measure_clock_offset_ns(&loader->pass);
	loader->live->is_offset_stale = true;
	usleep(1);
	return loader->live->measured_offset_ns;
}

/* The queue's clock is read first, so a virtual CPU that is held up makes the offset too low. */
static void compare_clocks(struct loader *loader)
{
	int64_t highest_ns = INT64_MIN;

	loader->live->has_turns_of_gate = gate_keeps_turns(&loader->pass);
	for (int i = 0; i < CLOCK_COMPARISONS; i++) {
		int64_t offset_ns = measure_clock_offset_ns(loader);

		highest_ns = MAX(highest_ns, offset_ns);
	}
	loader->live->queue_clock_offset_ns = highest_ns;
}

int threads_find(struct tracer *tracer, struct error *err)
{
	if (!is_enabled(tracer))
		return 0;
	compare_clocks(&tracer->loader);
	return program_iterate(tracer->loader.bpf->progs.sched_find_threads, sizeof(struct sleeper),
			       tracer->meet_sleeper, tracer->waits_state, err);
}

uint64_t threads_cut_off(struct tracer *tracer)
{
	if (!is_enabled(tracer))
		return 0;
	tracer->loader.live->trace_end_ns = loader_now_ns(&tracer->loader);
	return trace_time(tracer, tracer->loader.live->trace_end_ns);
}

int threads_settle(struct tracer *tracer, bool is_interval_end, struct error *err)
{
	if (!is_enabled(tracer))
		return 0;
	tracer->loader.live->is_interval_end = is_interval_end;
	/* A thread can be moved into a target while it sleeps. */
	return threads_find(tracer, err) ?: gate_meet_threads(&tracer->loader.pass, err)
		       ?: program_iterate(tracer->loader.bpf->progs.sched_settle_threads,
					  sizeof(struct listed_thread), tracer->meet_thread,
					  tracer->waits_state, err);
}
