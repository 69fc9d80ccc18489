#include "capture/capture.h"

#include <sys/param.h>
#include <sys/sysinfo.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/filter.h"
#include "capture/probe.h"
#include "capture/stacks/stacks.h"

static const struct probe *const all_probes[PROBE_COUNT] = {
	[PROBE_PROFILE] = &profile_probe,
	[PROBE_SYSCALL] = &syscall_probe,
};

static const char *const loss_causes[LOSS_COUNT] = {
	[LOSS_RING_FULL] = "ring_full",
	[LOSS_MAP_FULL] = "map_full",
	[LOSS_THREAD_STATE] = "no_thread_state",
	[LOSS_CHILD_NOT_FOLLOWED] = "child_not_followed",
};

struct running_probe {
	const struct probe *type;
	void *state;
};

struct capture {
	struct tracer tracer;
	ARRAY(struct running_probe) probes;
	enum target_state states[MAX_TARGETS + 1];
	uint64_t states_checked_ns;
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
		return 256 << 10;
	return MAX(for_copies, 2 << 20) * (tracer->options->unwind_mode == UNWIND_USER ? 4 : 1);
}

static int configure_probes(struct capture *capture, struct error *err)
{
	struct tracer *tracer = &capture->tracer;

	for (int kind = 0; kind < PROBE_COUNT; kind++) {
		if (!tracer->options->probes[kind])
			continue;

		struct running_probe *probe = array_add(&capture->probes);

		probe->type = all_probes[kind];
		probe->state = must(calloc(1, probe->type->state_size));

		loader_enable(&tracer->loader, probe->type->prefix);

		int result = probe->type->configure(probe->state, tracer, err);

		if (result < 0)
			return result;
	}
	return bpf_map__set_max_entries(
		tracer->loader.bpf->maps.ring,
		valid_ring_size(tracer->options->ring_size ?: default_ring_size(tracer)));
}

static void announce(struct tracer *tracer)
{
	struct start_record start = { clock_read_ns(CLOCK_REALTIME), tracer->options->sample_hz };

	stream_put(tracer->stream, RECORD_START, 0, &start);
	array_for_each(target, &tracer->scope->targets) {
		struct target_record record = { .target = target_number(tracer->scope, target),
						.pid = target->pid,
						.cgroup_id = target->cgroup.id };

		memcpy(record.namespaces, target->namespaces, sizeof(record.namespaces));
		stream_put(tracer->stream, RECORD_TARGET, 0, &record, target->id, target->name,
			   target->runtime, NULL, target->image, target->cgroup.path);
	}
}

struct capture *capture_start(const struct scope *scope, const struct capture_options *options,
			      struct stream *stream, struct error *err)
{
	cleanup(capture_free_at) struct capture *capture = must_new(struct capture);
	struct tracer *tracer = &capture->tracer;
	struct loader *loader = &tracer->loader;

	*tracer = (struct tracer){ .scope = scope, .options = options, .stream = stream };
	if (loader_open(loader, options->show_libbpf_log, err) < 0 ||
	    filter_configure(loader, scope, err) < 0 || configure_probes(capture, err) < 0 ||
	    loader_load(loader, err) < 0 || filter_install(loader, scope, err) < 0 ||
	    loader_attach(loader, err) < 0 || filter_mark_processes(loader, err) < 0)
		return NULL;
	tracer->pump = pump_new(bpf_map__fd(loader->bpf->maps.ring), err);
	if (!tracer->pump || (tracer->stacks && stacks_start(tracer->stacks, err) < 0))
		return NULL;
	array_for_each(probe, &capture->probes)
		if (probe->type->start && probe->type->start(probe->state, err) < 0)
			return NULL;
	if (pump_start(tracer->pump, err) < 0)
		return NULL;
	tracer->start_ns = loader_now_ns(loader);
	loader->bpf->bss->tracing = true;
	announce(tracer);
	return take_pointer(capture);
}

void capture_free(struct capture *capture)
{
	if (!capture)
		return;
	pump_free(capture->tracer.pump);
	array_for_each(probe, &capture->probes) {
		if (probe->type->release)
			probe->type->release(probe->state);
		free(probe->state);
	}
	array_free(&capture->probes);
	stacks_free(capture->tracer.stacks);
	loader_release(&capture->tracer.loader);
	free(capture);
}

int capture_fd(const struct capture *capture)
{
	return pump_fd(capture->tracer.pump);
}

static void handle_events(struct capture *capture)
{
	uint64_t batch_ns = loader_now_ns(&capture->tracer.loader);
	const struct event *end, *event = pump_take(capture->tracer.pump, &end);
	struct stacks *stacks = capture->tracer.stacks;

	if (stacks)
		stacks_begin_batch(stacks);
	for (; event < end; event = event_next(event))
		array_for_each(probe, &capture->probes)
			probe->type->handle(probe->state, event);
	if (stacks)
		stacks_end_batch(stacks, batch_ns);
}

static bool has_ended(const struct capture *capture, const struct target *target, uint32_t number)
{
	if (target_matches_by_pid(target))
		return capture->tracer.loader.bpf->bss->threads_alive[number] <= 0;
	return target_has_ended(target);
}

/* Looking for frozen targets reads files, so it is done only for a result. */
static void update_states(struct capture *capture, bool check_frozen)
{
	struct tracer *tracer = &capture->tracer;

	capture->states_checked_ns = monotonic_ns();
	array_for_each(target, &tracer->scope->targets) {
		uint32_t number = target_number(tracer->scope, target);
		enum target_state state = capture->states[number];

		if (state == TARGET_ENDED)
			continue;
		if (has_ended(capture, target, number))
			state = TARGET_ENDED;
		else if (check_frozen)
			state = target_is_frozen(tracer->scope, target) ? TARGET_FROZEN
									: TARGET_RUNNING;
		if (state == capture->states[number])
			continue;
		capture->states[number] = state;
		stream_put(tracer->stream, RECORD_TARGET_STATE, trace_now(tracer),
			   (&(struct target_state_record){ number, state }));
		array_for_each(probe, &capture->probes)
			if (state == TARGET_ENDED && probe->type->target_ended)
				probe->type->target_ended(probe->state, number);
	}
}

void capture_poll(struct capture *capture)
{
	handle_events(capture);
	if (monotonic_ns() - capture->states_checked_ns >= CAPTURE_POLL_NS / 2)
		update_states(capture, false);
}

bool capture_all_targets_ended(const struct capture *capture)
{
	for (size_t number = 1; number <= capture->tracer.scope->targets.count; number++)
		if (capture->states[number] != TARGET_ENDED)
			return false;
	return true;
}

static int flush_probes(struct capture *capture, struct error *err)
{
	handle_events(capture);
	array_for_each(probe, &capture->probes) {
		for (int more = probe->type->flush != NULL; more;) {
			more = probe->type->flush(probe->state, err);
			if (more < 0)
				return more;
			handle_events(capture);
		}
	}
	return 0;
}

static void report_losses(struct capture *capture)
{
	for (int cause = 0; cause < LOSS_COUNT; cause++) {
		uint64_t total = capture->tracer.loader.bpf->bss->losses[cause];

		trace_loss(&capture->tracer, loss_causes[cause],
			   total - capture->reported_losses[cause]);
		capture->reported_losses[cause] = total;
	}
}

int capture_end_interval(struct capture *capture, bool is_last, struct error *err)
{
	struct tracer *tracer = &capture->tracer;
	int result;

	update_states(capture, true);
	array_for_each(probe, &capture->probes) {
		result = probe->type->pause ? probe->type->pause(probe->state, is_last, err) : 0;
		if (result < 0)
			return result;
	}
	if (is_last)
		tracer->loader.bpf->bss->tracing = false;

	uint64_t end_ns = trace_now(tracer);

	result = flush_probes(capture, err);
	if (result < 0)
		return result;
	array_for_each(probe, &capture->probes)
		if (probe->type->summarize)
			probe->type->summarize(probe->state, is_last);
	if (tracer->stacks)
		stacks_summarize(tracer->stacks);
	report_losses(capture);
	stream_put(tracer->stream, RECORD_INTERVAL, end_ns, &(struct interval_record){ is_last });
	return 0;
}

void capture_adopt_children(struct capture *capture, bool adopt)
{
	const struct scope *scope = capture->tracer.scope;

	array_for_each(target, &scope->targets)
		if (target->kind == SELECT_PROGRAM)
			capture->tracer.loader.bpf->bss->adopting_target =
				adopt ? target_number(scope, target) : NO_TARGET;
}
