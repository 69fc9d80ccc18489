/* The user-space half of the run-queue and running times of bpf/sched.bpf.c. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/filter.h"
#include "capture/histograms.h"
#include "capture/target_table.h"
#include "capture/threads.h"
#include "scope/neighbours.h"

/* Beyond this, names are forgotten and looked up again. */
#define MAX_NAMED_CGROUPS 16384
/* A removed cgroup's name is kept for at least this long, for the sums that are still to come. */
#define SWEEP_NS (5 * NS_PER_SECOND)

struct neighbour {
	enum time_kind kind;
	char *name;
	char *pod;
	bool was_removed;
};

struct runq_state {
	struct tracer *tracer;
	struct neighbours neighbours;
	struct table by_cgroup;
	uint64_t swept_ns;
};

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	struct runq_state *state = context;
	struct probes *bpf = tracer->loader.bpf;

	state->tracer = tracer;
	state->neighbours = (struct neighbours){ .layout = &tracer->scope->layout,
						 .mount = filter_first_hierarchy(
							 &tracer->loader, &tracer->scope->layout) };
	if (!state->neighbours.mount)
		return error_set(
			err, -ENOENT,
			"neighbours are told by their cgroups, and none is mounted; run: mount -t cgroup2 none /sys/fs/cgroup");
	histograms_enable(tracer);
	threads_enable(tracer);
	return bpf_map__set_max_entries(bpf->maps.queue_histories, libbpf_num_possible_cpus());
}

static void forget(struct runq_state *state, struct neighbour *neighbour)
{
	free(neighbour->name);
	free(neighbour->pod);
	table_remove(&state->by_cgroup, neighbour);
}

static void forget_names(struct runq_state *state)
{
	table_for_each(struct neighbour, neighbour, &state->by_cgroup)
		forget(state, neighbour);
}

static int forget_removed(void *context, struct error *err)
{
	struct runq_state *state = context;

	(void)err;
	if (monotonic_ns() - state->swept_ns < SWEEP_NS)
		return 0;
	state->swept_ns = monotonic_ns();
	table_for_each(struct neighbour, neighbour, &state->by_cgroup) {
		cleanup_free char *path = neighbours_path(&state->neighbours,
							  *(const uint32_t *)table_key(neighbour));

		if (neighbour->was_removed)
			forget(state, neighbour);
		else
			neighbour->was_removed = !path;
	}
	return 0;
}

static struct neighbour describe(struct runq_state *state, uint32_t cgroup_id)
{
	cleanup_free char *path = neighbours_path(&state->neighbours, cgroup_id);
	const struct container *container =
		path ? neighbours_container(&state->neighbours, path) : NULL;

	if (container)
		return (struct neighbour){ .kind = TIME_BEHIND_CONTAINER,
					   .name = must_copy_string(container->name),
					   .pod = must_copy_string(container->pod ?: "") };
	if (!path)
		return (struct neighbour){ .kind = TIME_BEHIND_UNKNOWN };
	table_for_each(struct target_entry, entry, &state->tracer->targets->entries)
		if (entry->target.kind == SELECT_CGROUP && !entry->target.is_everything &&
		    path_below(path, entry->target.cgroup.path))
			return (struct neighbour){ .kind = TIME_BEHIND_CONTAINER,
						   .name = must_copy_string(entry->target.name) };
	return (struct neighbour){ .kind = TIME_BEHIND_HOST, .name = take_pointer(path) };
}

static const struct neighbour *neighbour_of(struct runq_state *state, uint32_t cgroup_id)
{
	struct neighbour *neighbour = table_find(&state->by_cgroup, &cgroup_id, sizeof(cgroup_id));

	if (neighbour) {
		neighbour->was_removed = false;
		return neighbour;
	}
	if (table_count(&state->by_cgroup) == MAX_NAMED_CGROUPS)
		forget_names(state);
	neighbour = table_add(&state->by_cgroup, &cgroup_id, sizeof(cgroup_id), sizeof(*neighbour));
	*neighbour = describe(state, cgroup_id);
	return neighbour;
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

	const struct neighbour *what = cell->key.flags & CELL_NEIGHBOUR
					       ? neighbour_of(state, cell->key.number)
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
	struct runq_state *state = context;

	forget_names(state);
	neighbours_release(&state->neighbours);
}

const struct probe runq_probe = {
	.prefix = "queue_",
	.state_size = sizeof(struct runq_state),
	.configure = configure,
	.handle = handle,
	.flush = forget_removed,
	.release = release,
};
