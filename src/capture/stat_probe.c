/* The user-space half of bpf/stat.bpf.c. */
#include <bpf/bpf.h>
#include <sched.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/perf_buffer.h"
#include "capture/map_sizes.h"
#include "capture/probe.h"

#define LEAST_CELLS 131072
#define CELLS_PER_TARGET 128
/* A task that is moved while it runs takes its whole slice along, so slices are kept short. */
#define LONGEST_SLICE_NS (CAPTURE_POLL_NS / 2)
#define ROUND_NS NS_PER_SECOND

struct stat_state {
	struct tracer *tracer;
	struct probes *bpf;
	struct counter_choices counters;
	bool has_defined_counters;
	uint64_t slices_cut_ns;
	uint64_t round_began_ns;
};

/* Returns a descriptor; -ENOENT if the CPU is offline or lacks the event; or another error. */
static int open_counter(const struct counter_choice *counter, int cpu, struct error *err)
{
	struct perf_event_attr attributes = { .type = counter->type,
					      .config = counter->config,
					      .exclude_user = counter->kernel_only,
					      .exclude_kernel = counter->user_only,
					      .exclude_hv =
						      counter->user_only || counter->kernel_only };
	int fd = perf_open(&attributes, cpu);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP || errno == EINVAL ||
	    errno == ENXIO)
		return -ENOENT;
	if (errno == EACCES || errno == EPERM)
		return error_set(
			err, -EACCES,
			"cannot count %s: perf_event_open is not permitted; it needs CAP_PERFMON, and a seccomp profile that allows it",
			counter->name);
	return error_from_errno(err, "cannot count %s on CPU %d", counter->name, cpu);
}

/* Returns 1 if any CPU has the event, 0 if none does, or an error. */
static int machine_has(const struct counter_choice *counter, struct error *err)
{
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		cleanup_fd int fd = open_counter(counter, cpu, err);

		if (fd != -ENOENT)
			return fd < 0 ? fd : 1;
	}
	return 0;
}

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	const struct capture_options *options = tracer->options;
	struct stat_state *state = context;
	struct probes *bpf = tracer->loader.bpf;

	state->tracer = tracer;
	state->bpf = bpf;
	state->counters = options->counters.count ? options->counters : counters_by_default();
	for (size_t i = 0; i < state->counters.count; i++) {
		struct counter_choice *counter = &state->counters.items[i];
		int found = counter->source == SOURCE_PERF_EVENT ? machine_has(counter, err) : 1;

		if (found < 0)
			return found;
		if (!found)
			counter->source = SOURCE_NONE;
		tracer->loader.settings.counter_sources[i] = counter->source;
	}
	tracer->loader.settings.counter_count = state->counters.count;
	bpf_map__set_max_entries(bpf->maps.stat_events,
				 libbpf_num_possible_cpus() * state->counters.count);
	return bpf_map__set_max_entries(
		bpf->maps.stat_cells,
		map_size_for(options, tracer->scope, LEAST_CELLS, CELLS_PER_TARGET));
}

/* The map keeps the event open, so no descriptor is held for it. */
static int install_counter(struct stat_state *state, size_t index, int cpu, struct error *err)
{
	const struct counter_choice *counter = &state->counters.items[index];
	uint32_t slot = cpu * state->counters.count + index;
	cleanup_fd int fd =
		counter->source == SOURCE_PERF_EVENT ? open_counter(counter, cpu, err) : -ENOENT;

	if (fd < 0)
		return fd == -ENOENT ? 0 : fd;
	if (bpf_map_update_elem(bpf_map__fd(state->bpf->maps.stat_events), &slot, &fd, BPF_ANY) < 0)
		return error_from_errno(err, "cannot read %s on CPU %d", counter->name, cpu);
	return 0;
}

/* Afterwards, no CPU is still adding to a cell that it had found before. */
static int cut_slices(struct stat_state *state, struct error *err)
{
	int program = bpf_program__fd(state->bpf->progs.stat_cut_slice);

	state->slices_cut_ns = monotonic_ns();
	for (int cpu = 0; cpu < libbpf_num_possible_cpus();) {
		LIBBPF_OPTS(bpf_test_run_opts, run, .flags = BPF_F_TEST_RUN_ON_CPU, .cpu = cpu);

		if (bpf_prog_test_run_opts(program, &run) < 0 && errno != ENXIO) /* offline */
			return error_from_errno(err, "cannot read the counters of CPU %d", cpu);
		if (run.retval)
			sched_yield();
		else
			cpu++;
	}
	return 0;
}

static int start(void *context, struct error *err)
{
	struct stat_state *state = context;
	int result = 0;

	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++)
		for (size_t i = 0; i < state->counters.count; i++)
			result = result ?: install_counter(state, i, cpu, err);
	state->round_began_ns = monotonic_ns();
	state->tracer->loader.live->misses_slices =
		gate_has_entered(&state->tracer->loader.pass, HOOK_stat_switch);
	return result ?: cut_slices(state, err);
}

static void define_counters(struct stat_state *state)
{
	for (size_t i = 0; i < state->counters.count; i++) {
		const struct counter_choice *counter = &state->counters.items[i];
		struct counter_record record = { .counter = i + 1,
						 .is_supported = counter->source != SOURCE_NONE,
						 .is_time = counter->source == SOURCE_CLOCK };

		stream_put(state->tracer->stream, RECORD_COUNTER, trace_now(state->tracer), &record,
			   counter->name);
	}
	state->has_defined_counters = true;
}

static void put_cell(struct stat_state *state, enum tag tag, const struct counts_cell *cell)
{
	for (size_t i = 0; i < state->counters.count; i++) {
		const struct counter_reading *sum = &cell->sums[i];
		struct count_record record = { record_thread_from(&cell->thread), i + 1, sum->value,
					       sum->enabled_ns, sum->running_ns };

		record.thread.target = tag;
		trace_put(state->tracer, &cell->thread, RECORD_COUNT, trace_now(state->tracer),
			  &record);
	}
}

/* Every cell is taken out of the kernel, so an ended target leaves nothing there. */
static int end_round(struct stat_state *state, struct error *err)
{
	int cells = bpf_map__fd(state->bpf->maps.stat_cells);
	ARRAY(struct counts_key) keys = {};
	struct counts_key key;
	struct counts_cell cell;
	/* Once to count what has run in this round, and once to see every CPU leave it. */
	int result = cut_slices(state, err);
	uint16_t round =
		__atomic_fetch_add(&state->tracer->loader.live->counts_round, 1, __ATOMIC_SEQ_CST);

	result = result ?: cut_slices(state, err);
	state->round_began_ns = monotonic_ns();
	if (!state->has_defined_counters)
		define_counters(state);
	for (void *after = NULL; !result && bpf_map_get_next_key(cells, after, &key) == 0;
	     after = &key)
		if (key.round == round)
			*array_add(&keys) = key;
	array_for_each(taken, &keys) {
		if (bpf_map_lookup_and_delete_elem(cells, taken, &cell) == 0)
			put_cell(state, taken->target, &cell);
		else
			result = error_from_errno(err, "cannot take the counts from the kernel");
	}
	array_free(&keys);
	return result;
}

static int poll_counters(void *context, struct error *err)
{
	struct stat_state *state = context;

	if (monotonic_ns() - state->round_began_ns >= ROUND_NS)
		return end_round(state, err);
	return monotonic_ns() - state->slices_cut_ns >= LONGEST_SLICE_NS ? cut_slices(state, err)
									 : 0;
}

static int end_interval(void *context, bool is_last, struct error *err)
{
	(void)is_last;
	return end_round(context, err);
}

const struct probe stat_probe = {
	.prefix = "stat_",
	.state_size = sizeof(struct stat_state),
	.configure = configure,
	.start = start,
	.poll = poll_counters,
	.pause = end_interval,
};
