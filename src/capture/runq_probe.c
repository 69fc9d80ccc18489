/* The user-space half of the run-queue and running times of bpf/sched.bpf.c. */
#include "capture/histograms.h"
#include "capture/neighbour_names.h"
#include "capture/threads.h"

struct runq_state {
	struct tracer *tracer;
	struct neighbour_names names;
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	struct runq_state *state = context;
	struct probes *bpf = tracer->loader.bpf;

	state->tracer = tracer;
	if (!neighbour_names_init(&state->names, tracer))
		return error_set(
			err, -ENOENT,
			"neighbours are told by their cgroups, and none is mounted; run: mount -t cgroup2 none /sys/fs/cgroup");
	histograms_enable(tracer);
	threads_enable(tracer);
	bpf_map__set_max_entries(bpf->maps.queue_histories, libbpf_num_possible_cpus());
	return gate_lend(&tracer->options->pass, bpf->maps.queue_all_turns, err);
}

static int forget_removed(void *context, struct error *err)
{
	(void)err;
	neighbour_names_sweep(&((struct runq_state *)context)->names);
	return 0;
}

static void handle(void *context, const struct event *event)
{
	static const struct neighbour plain[] = {
		[SCHED_WAIT] = { .kind = TIME_WAIT },
		[SCHED_WAIT_SO_FAR] = { .kind = TIME_WAIT_SO_FAR },
		[SCHED_WAIT_SO_FAR_ENDED] = { .kind = TIME_WAIT_SO_FAR_ENDED },
		[SCHED_THROTTLED] = { .kind = TIME_THROTTLED },
		[SCHED_BEHIND_IDLE] = { .kind = TIME_BEHIND_IDLE },
		[SCHED_RUNNING] = { .kind = TIME_RUNNING },
		[SCHED_THREAD] = { .kind = TIME_THREAD },
	};
	struct runq_state *state = context;
	const struct cell_event *cell = (const void *)event;

	if (!is_cell_of(event, CELL_OF_RUNQ))
		return;

	struct record_thread thread =
		record_thread_as_of(state->tracer, &cell->thread, cell->named_ns);
	uint64_t time_ns = trace_time(state->tracer, event->time_ns);

	if (!(cell->key.flags & CELL_NEIGHBOUR) && cell->key.number == SCHED_BEHIND_OWN) {
		trace_put(state->tracer, &cell->thread, RECORD_BEHIND_OWN, time_ns,
			  (&(struct behind_own_record){ thread, cell->cell.total_ns }));
		return;
	}

	const struct neighbour *what =
		cell->key.flags & CELL_NEIGHBOUR
			? neighbour_names_find(&state->names, cell->key.number)
			: &plain[cell->key.number];
	struct time_record record = { .thread = thread,
				      .kind = what->kind,
				      .first_bucket = cell->key.band * BAND_BUCKETS,
				      .total_ns = cell->cell.total_ns,
				      .max_ns = cell->cell.max_ns };

	memcpy(record.counts, cell->cell.counts, sizeof(record.counts));
	trace_put(state->tracer, &cell->thread, RECORD_TIME, time_ns, &record, what->name,
		  what->pod);
}

static void release(void *context)
{
	neighbour_names_release(&((struct runq_state *)context)->names);
}

const struct probe runq_probe = {
	.prefix = "queue_",
	.state_size = sizeof(struct runq_state),
	.configure = configure,
	.handle = handle,
	.flush = forget_removed,
	.release = release,
};
