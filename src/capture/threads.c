#include "capture/threads.h"

#include <unistd.h>

static bool is_enabled(const struct tracer *tracer)
{
	return bpf_program__autoload(tracer->loader.bpf->progs.sched_switch);
}

void threads_enable(struct tracer *tracer)
{
	loader_enable(&tracer->loader, "sched_");
}

/* Sleeping makes the switch at which that is done. */
static void compare_clocks(struct loader *loader)
{
	loader->live->has_turns_of_gate = gate_keeps_turns(&loader->pass);
	if (loader->live->has_turns_of_gate) {
		loader->live->queue_clock_offset_ns = gate_measure_clock_offset_ns(&loader->pass);
		return;
	}
	loader->live->is_offset_stale = true;
	usleep(1);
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
