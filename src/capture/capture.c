#include "capture/capture.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "capture/filter.h"
#include "capture/histograms.h"
#include "capture/moves.h"
#include "capture/settings.h"
#include "capture/threads.h"
#include "capture/watch.h"

/* Histograms are flushed this often in any case, so that idle cells free their memory. */
#define UPKEEP_NS NS_PER_SECOND
/* So that intervals of one second need no flush but their own. */
#define UPKEEP_DELAY_AFTER_INTERVAL_NS (UPKEEP_NS / 4)
/* Each look at a target's state takes a few system calls, so many are looked at less often. */
#define STATE_CHECK_NS_A_TARGET (5 * NS_PER_MS)
#define MAX_STATE_CHECK_NS (500 * NS_PER_MS)
#define CLOCK_SOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"

static const struct probe *const all_probes[PROBE_COUNT] = {
	[PROBE_PROFILE] = &profile_probe, [PROBE_SYSCALL] = &syscall_probe,
	[PROBE_BLOCK] = &block_probe,	  [PROBE_STAT] = &stat_probe,
	[PROBE_OFFCPU] = &offcpu_probe,	  [PROBE_RUNQ] = &runq_probe,
	[PROBE_LIMITS] = &limits_probe,	  [PROBE_COMMAND_LINES] = &command_line_probe,
	[PROBE_NET] = &net_probe,	  [PROBE_EXITS] = &exits_probe,
};

static const char *const loss_causes[LOSS_COUNT] = {
	[LOSS_RING_FULL] = "ring_full",
	[LOSS_MAP_FULL] = "map_full",
	[LOSS_THREAD_STATE] = "no_thread_state",
	[LOSS_CHILD_NOT_FOLLOWED] = "child_not_followed",
	[LOSS_CGROUP_NOT_WATCHED] = "cgroup_not_watched",
	[LOSS_TOO_MUCH_IO] = "too_much_io",
	[LOSS_PROBE_SKIPPED] = "probe_skipped",
};

struct running_probe {
	const struct probe *type;
	void *state;
};

struct capture {
	struct tracer tracer;
	ARRAY(struct running_probe) probes;
	struct target_table targets;
	struct watch watch;
	uint64_t states_checked_ns;
	uint64_t upkeep_due_ns;
	uint64_t end_ns; /* when the trace is to end, if that is known */
	uint64_t reported_losses[LOSS_COUNT];
};

DEFINE_CLEANUP(struct capture *, capture_free)

/* The kernel wants a power of two, and whole pages. */
static uint64_t valid_ring_size(uint64_t wanted)
{
	uint64_t size = getpagesize();

	while (size < wanted)
		size *= 2;
	return size;
}

/* Every CPU may copy a stack at the same moment, before any rules are in the kernel. */
static uint64_t default_ring_size(const struct tracer *tracer)
{
	uint64_t for_copies = MIN((uint64_t)get_nprocs() << 19, 16 << 20);

	if (!tracer->stacks)
		return tracer->probes & PROBE_BIT(PROBE_NET) ? 1 << 20 : 256 << 10;
	/* Waits come in bursts, where samples come at a fixed rate. */
	return MAX(for_copies, tracer->probes & PROBE_BIT(PROBE_OFFCPU) ? 4 << 20 : 2 << 20) *
	       (tracer->options->stacks.unwind_mode == UNWIND_USER ? 4 : 1);
}

uint32_t capture_gate_kinds(const struct capture_options *options)
{
	static const uint32_t of_probe[PROBE_COUNT] = {
		[PROBE_SYSCALL] = GATE_CALLS,
		[PROBE_BLOCK] = GATE_BLOCK,
		[PROBE_STAT] = GATE_COUNTERS,
		[PROBE_OFFCPU] = GATE_THREADS,
		[PROBE_RUNQ] = GATE_THREADS | GATE_QUEUES,
		[PROBE_NET] = GATE_MESSAGES | GATE_ARRIVALS,
		[PROBE_EXITS] = GATE_EXITS,
	};
	uint32_t kinds = GATE_LIVES | (options->split ? GATE_SPLITS : 0);

	for (int kind = 0; kind < PROBE_COUNT; kind++)
		if (options->probes & PROBE_BIT(kind))
			kinds |= of_probe[kind];
	if (options->probes & PROBE_BIT(PROBE_OFFCPU) &&
	    (options->wants_wakers || options->accounts_for_all_time))
		kinds |= GATE_WAKERS;
	return kinds;
}

static int choose_probes(struct tracer *tracer, struct error *err)
{
	const struct capture_options *options = tracer->options;

	tracer->probes = options->probes;
	/* Arguments can hold secrets, which only root may read of every process. */
	if (options->split == SPLIT_PROCESS && geteuid() == 0 &&
	    !tracer->scope->selection->client_pid)
		tracer->probes |= PROBE_BIT(PROBE_COMMAND_LINES);
	for (int kind = 0; kind < PROBE_COUNT; kind++) {
		const struct probe *probe = all_probes[kind];
		bool is_needed = options->needed_probes & PROBE_BIT(kind);
		struct error ignored;

		if (!(tracer->probes & PROBE_BIT(kind)) || !probe->choose_hooks ||
		    probe->choose_hooks(&tracer->loader, is_needed ? err : &ignored) == 0)
			continue;
		if (is_needed)
			return -ENOTSUP;
		tracer->probes &= ~PROBE_BIT(kind);
	}
	return 0;
}

static void show_to_probes(void *context, const struct event *event)
{
	struct capture *capture = context;

	array_for_each(probe, &capture->probes)
		if (probe->type->handle)
			probe->type->handle(probe->state, event);
}

static void show_value_to_probes(struct capture *capture, const struct value_event *value)
{
	struct cell_event cell = histograms_cell_of(value);

	show_to_probes(capture, &cell.header);
}

static int configure_probes(struct capture *capture, struct error *err)
{
	struct tracer *tracer = &capture->tracer;

	settings_from_options(&tracer->loader.settings, tracer->options, tracer->probes,
			      tracer->scope);
	if (tracer->loader.settings.takes_stacks)
		tracer->stacks =
			stacks_new(&(struct stack_context){ &tracer->options->stacks,
							    &tracer->loader, tracer->stream },
				   show_to_probes, capture);
	if (tracer->stacks &&
	    (tracer->options->wants_goroutines || tracer->options->accounts_for_all_time))
		stacks_sample_goroutines(tracer->stacks);
	if (tracer->options->split)
		loader_enable(&tracer->loader, "exiting_");
	for (int kind = 0; kind < PROBE_COUNT; kind++) {
		if (!(tracer->probes & PROBE_BIT(kind)))
			continue;

		struct running_probe *probe = array_add(&capture->probes);

		probe->type = all_probes[kind];
		probe->state = must(calloc(1, probe->type->state_size));

		if (probe->type->prefix)
			loader_enable(&tracer->loader, probe->type->prefix);

		int result = probe->type->configure(probe->state, tracer, err);

		if (result < 0)
			return result;
	}
	return bpf_map__set_max_entries(
		tracer->loader.bpf->maps.ring,
		valid_ring_size(tracer->options->ring_size ?: default_ring_size(tracer)));
}

static int borrow_marks(struct loader *loader, const struct gate_pass *pass, struct error *err)
{
	loader->settings.gate_mark = gate_mark(pass);
	if (!loader->settings.gate_mark)
		return 0;
	loader_enable(loader, "gate_");
	return gate_lend(pass, loader->bpf->maps.gate_marks, err);
}

static int load(struct capture *capture, struct error *err)
{
	struct tracer *tracer = &capture->tracer;
	struct loader *loader = &tracer->loader;

	settings_set_rare(&loader->settings, tracer->options);
	if (filter_configure(loader, tracer->scope, err) < 0 ||
	    loader_open(loader, tracer->options->show_libbpf_log, err) < 0)
		return -EIO;
	filter_enable(loader, tracer->scope);

	int result = choose_probes(tracer, err) ?: configure_probes(capture, err);

	return result ?: borrow_marks(loader, &tracer->options->pass, err) ?: loader_load(loader, err);
}

/* A load needs a CPU, and for a moment several times the memory of a trace. */
static int load_in_turn(struct capture *capture, struct error *err)
{
	int turnstile = capture->tracer.options->turnstile_fd;
	struct flock lock = { .l_type = F_WRLCK };

	if (turnstile)
		fcntl(turnstile, F_SETLKW, &lock);

	int result = load(capture, err);

	lock.l_type = F_UNLCK;
	if (turnstile)
		fcntl(turnstile, F_SETLK, &lock);
	return result;
}

static void introduce(void *context, const struct target_entry *entry)
{
	struct capture *capture = context;

	array_for_each(probe, &capture->probes)
		if (probe->type->meet)
			probe->type->meet(probe->state, entry);
}

/* Before anything is attached: waits are sent from then on, each with a copy of its stack. */
static int start_reading(struct tracer *tracer, struct error *err)
{
	tracer->ring_reader = ring_reader_new(bpf_map__fd(tracer->loader.bpf->maps.ring), err);
	if (!tracer->ring_reader ||
	    (tracer->stacks && stacks_follow_mappings(tracer->stacks, tracer->ring_reader,
						      tracer->options->ring_size, err) < 0))
		return -EIO;
	return ring_reader_start(tracer->ring_reader, err);
}

static int start_stacks(struct tracer *tracer, struct error *err)
{
	const struct scope *scope = tracer->scope;

	array_for_each(target, &scope->targets)
		if (target->kind == SELECT_PROGRAM)
			return stacks_start(
				tracer->stacks, target->name,
				&(struct thread_identity){ .pid = target->parent,
							   .tid = target->parent,
							   .container_pid = target->parent,
							   .target = target_tag(scope, target) },
				err);
	return stacks_start(tracer->stacks, NULL, NULL, err);
}

static void put_start(const struct tracer *tracer, struct stream *stream)
{
	const struct capture_options *options = tracer->options;
	cleanup_free char *clock_source = file_read(CLOCK_SOURCE_PATH);
	char *lines = clock_source;
	struct start_record start = {
		.realtime_ns = clock_read_ns(CLOCK_REALTIME),
		.sample_hz = options->sample_hz,
		.is_open_ended = scope_is_open_ended(tracer->scope),
		.traits = TRAIT_BEHIND_OWN |
			  (tracer->probes & PROBE_BIT(PROBE_NET) ? TRAIT_NETWORK : 0) |
			  (options->wants_wakers ? TRAIT_WAKERS : 0) |
			  (options->wants_goroutines ? TRAIT_GOROUTINES : 0)
	};

	stream_put(stream, RECORD_START, 0, &start, next_line(&lines));
}

struct capture *capture_start(struct scope *scope, const struct capture_options *options,
			      struct stream *stream, struct error *err)
{
	cleanup(capture_free_at) struct capture *capture = must_new(struct capture);
	struct tracer *tracer = &capture->tracer;
	struct loader *loader = &tracer->loader;

	capture->end_ns = UINT64_MAX;
	*tracer = (struct tracer){ .scope = scope,
				   .options = options,
				   .targets = &capture->targets,
				   .stream = &tracer->routes.inlet,
				   .start_ns = UINT64_MAX };
	routes_init(&tracer->routes, stream);
	if (load_in_turn(capture, err) < 0 || filter_meet_client(loader, err) < 0)
		return NULL;
	loader->pass = options->pass;
	filter_fence(loader, scope);
	if (target_table_install(&capture->targets, tracer, scope, err) < 0)
		return NULL;
	watch_install(&capture->watch, tracer, &capture->targets, scope);
	if (start_reading(tracer, err) < 0 || loader_attach(loader, err) < 0 ||
	    filter_mark_processes(loader, err) < 0 || moves_check(tracer, err) < 0)
		return NULL;
	histograms_start(tracer);
	if ((tracer->stacks && start_stacks(tracer, err) < 0) ||
	    watch_start(&capture->watch, &scope->survey, err) < 0)
		return NULL;
	array_for_each(probe, &capture->probes)
		if (probe->type->start && probe->type->start(probe->state, err) < 0)
			return NULL;
	if (loader_check_attached(loader, err) < 0 || threads_find(tracer, err) < 0 ||
	    gate_meet_threads(&loader->pass, err) < 0)
		return NULL;
	if (tracer->stacks)
		stacks_catch_up(tracer->stacks);
	tracer->start_ns = loader_now_ns(loader);
	loader->live->trace_start_ns = tracer->start_ns;
	loader->live->tracing = true;
	capture->upkeep_due_ns = monotonic_ns() + UPKEEP_NS;
	put_start(tracer, stream);
	capture->targets.introduce = introduce;
	capture->targets.listener = capture;
	target_table_announce(&capture->targets);
	watch_decide(&capture->watch, DECIDE_WHEN_SURE);
	return take_pointer(capture);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	ring_reader_stop(capture->tracer.ring_reader);
	watch_release(&capture->watch);
	ring_reader_free(capture->tracer.ring_reader);
	array_for_each(probe, &capture->probes) {
		if (probe->type->release)
			probe->type->release(probe->state);
		free(probe->state);
	}
	array_free(&capture->probes);
	stacks_free(capture->tracer.stacks);
	loader_release(&capture->tracer.loader);
	target_table_release(&capture->targets);
	routes_release(&capture->tracer.routes);
	free(capture->tracer.notice);
	free(capture);
}

const char *capture_notice(const struct capture *capture)
{
	return capture->tracer.notice;
}

void capture_expect_end(struct capture *capture, uint64_t duration_ns)
{
	capture->end_ns = monotonic_ns() + duration_ns;
}

int capture_fd(const struct capture *capture)
{
	return ring_reader_fd(capture->tracer.ring_reader);
}

static void handle_events(struct capture *capture, enum urgency urgency)
{
	struct tracer *tracer = &capture->tracer;

	watch_collect(&capture->watch, urgency);

	uint64_t batch_ns = loader_now_ns(&tracer->loader);
	const struct event *end, *event = ring_reader_take(tracer->ring_reader, &end);

	for (; event < end; event = event_next(event)) {
		watch_handle(&capture->watch, event);
		moves_handle(tracer, event);
		if (tracer->stacks && event_needs_stack(event))
			stacks_submit(tracer->stacks, event);
		else if (event->type == EVENT_VALUE)
			show_value_to_probes(capture, (const void *)event);
		else
			show_to_probes(capture, event);
	}
	if (tracer->stacks)
		stacks_end_batch(tracer->stacks, batch_ns);
	watch_decide(&capture->watch, urgency);
}

static int flush(struct capture *capture, struct error *err)
{
	int more = 1;

	capture->upkeep_due_ns = monotonic_ns() + UPKEEP_NS;
	for (bool is_first = true; more > 0; is_first = false) {
		more = histograms_flush(&capture->tracer, is_first, err);
		array_for_each(probe, &capture->probes)
			if (!more && probe->type->flush)
				more = probe->type->flush(probe->state, err);
		handle_events(capture, DECIDE_WHEN_SURE);
	}
	return more;
}

int capture_poll(struct capture *capture, struct error *err)
{
	bool needs_upkeep = monotonic_ns() >= capture->upkeep_due_ns;
	uint64_t state_check_ns = MAX(
		MIN(capture->targets.selected_count * STATE_CHECK_NS_A_TARGET, MAX_STATE_CHECK_NS),
		CAPTURE_POLL_NS / 2);

	handle_events(capture, DECIDE_WHEN_SURE);
	if (needs_upkeep || monotonic_ns() - capture->states_checked_ns >= state_check_ns) {
		capture->states_checked_ns = monotonic_ns();
		target_table_update(&capture->targets,
				    needs_upkeep ? UPDATE_NAMESPACES : UPDATE_ENDED);
	}
	array_for_each(probe, &capture->probes)
		if (probe->type->poll && probe->type->poll(probe->state, err) < 0)
			return -EIO;
	if (!needs_upkeep)
		return 0;
	if (moves_check(&capture->tracer, err) < 0 ||
	    threads_settle(&capture->tracer, false, err) < 0)
		return -EIO;
	return flush(capture, err);
}

bool capture_all_targets_ended(const struct capture *capture)
{
	return capture->targets.selected_count == capture->targets.part_count &&
	       !selection_waits(capture->tracer.scope->selection);
}

static void report_losses(struct capture *capture)
{
	struct tracer *tracer = &capture->tracer;

	for (int cause = 0; cause < LOSS_COUNT; cause++) {
		uint64_t total = tracer->loader.live->losses[cause];

		if (cause == LOSS_PROBE_SKIPPED)
			total += loader_skipped_runs(&tracer->loader);
		/* A skipped run may be made up for just after it was counted. */
		if (total < capture->reported_losses[cause])
			continue;
		trace_loss(tracer, loss_causes[cause], total - capture->reported_losses[cause]);
		capture->reported_losses[cause] = total;
	}
	trace_loss(tracer, "held_too_long", tracer->routes.overflowed);
	tracer->routes.overflowed = 0;
}

bool capture_delays_interval(struct capture *capture, uint64_t due_ns)
{
	return capture->tracer.stacks && stacks_delay_interval(capture->tracer.stacks, due_ns);
}

int capture_end_interval(struct capture *capture, bool is_last, struct error *err)
{
	struct tracer *tracer = &capture->tracer;
	enum urgency urgency = is_last ? DECIDE_ALL : DECIDE_FOR_INTERVAL;
	int result = moves_check(tracer, err);

	/* First, since what is in flight cannot wait for its cgroup to be named. */
	if (watch_has_undecided(&capture->watch))
		handle_events(capture, urgency);
	target_table_update(&capture->targets, UPDATE_ALL);

	uint64_t cut_off_ns = is_last ? threads_cut_off(tracer) : 0;

	result = result ?: threads_settle(tracer, true, err);
	array_for_each(probe, &capture->probes)
		if (!result && probe->type->pause)
			result = probe->type->pause(probe->state, is_last, err);
	if (is_last)
		tracer->loader.live->tracing = false;

	uint64_t end_ns = cut_off_ns ?: trace_now(tracer);

	array_for_each(probe, &capture->probes)
		if (is_last && probe->type->stop)
			probe->type->stop(probe->state);
	result = result ?: flush(capture, err);
	if (result < 0)
		return result;
	capture->upkeep_due_ns += UPKEEP_DELAY_AFTER_INTERVAL_NS;
	handle_events(capture, urgency);
	if (tracer->stacks)
		stacks_end_interval(tracer->stacks, is_last, capture->end_ns);
	array_for_each(probe, &capture->probes)
		if (probe->type->summarize)
			probe->type->summarize(probe->state, is_last);
	report_losses(capture);
	routes_end_interval(&tracer->routes);
	stream_put(tracer->stream, RECORD_INTERVAL, end_ns, &(struct interval_record){ is_last });
	return 0;
}

void capture_adopt_children(struct capture *capture, bool adopt)
{
	const struct scope *scope = capture->tracer.scope;

	array_for_each(target, &scope->targets)
		if (target->kind == SELECT_PROGRAM)
			capture->tracer.loader.live->adopting_target =
				adopt ? target_tag(scope, target) : NO_TARGET;
}
