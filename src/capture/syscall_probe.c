/* The user-space half of bpf/syscall.bpf.c. */
#include "base/cleanup.h"
#include "base/clock.h"
#include "capture/call_functions.h"
#include "kernel/call_events.h"
#include "capture/histograms.h"
#include "capture/syscall_names.h"

struct syscall_state {
	struct tracer *tracer;
	struct probes *bpf;
	bool uses_events;
	struct call_events events;
	bool uses_functions;
	struct call_functions functions;
	/* When to look whether calls from before the trace are still open; 0 once none is. */
	uint64_t earlier_due_ns;
};

static void note_every_call_is_probed(struct tracer *tracer, const char *why)
{
	tracer->notice = must_format(
		"calls that were not chosen pass through the probes too, since %s", why);
}

/* Under `serve`, a client that came or went would cost the others their calls under way. */
static bool prefer_functions(struct syscall_state *state)
{
	struct tracer *tracer = state->tracer;

	if (!tracer->options->choose_calls || tracer->scope->selection->client_pid)
		return false;
	state->functions.exit_event_id = state->uses_events ? state->events.exit_id : 0;

	cleanup_free char *obstacle = call_functions_enable(&state->functions, tracer);

	if (obstacle)
		note_every_call_is_probed(tracer, obstacle);
	return !obstacle;
}

static int configure(void *context, struct tracer *tracer, struct error *err)
{
	const struct capture_options *options = tracer->options;
	struct syscall_state *state = context;
	struct probes *bpf = tracer->loader.bpf;

	(void)err;
	*state = (struct syscall_state){ .tracer = tracer, .bpf = bpf };
	if (options->slower_than_ns)
		loader_enable(&tracer->loader, "slow_call_");
	histograms_enable(tracer);
	state->uses_events = call_events_are_needed() && call_events_find(&state->events);
	state->uses_functions = prefer_functions(state);
	if (state->uses_events) {
		loader_enable_spare(bpf->progs.call_event_enter);
		loader_enable_spare(bpf->progs.call_event_exit);
		bpf_program__set_autoload(bpf->progs.syscall_enter, false);
		bpf_program__set_autoload(bpf->progs.syscall_exit, false);
	} else if (state->uses_functions) {
		loader_enable_spare(bpf->progs.syscall_enter);
		loader_enable_spare(bpf->progs.syscall_exit);
	}
	return 0;
}

/* Those that the loader has left alone. */
static int attach_to_calls(struct syscall_state *state, struct error *err)
{
	struct loader *loader = &state->tracer->loader;
	const struct probes *bpf = state->bpf;

	if (state->uses_functions && call_functions_attach(&state->functions, loader)) {
		state->earlier_due_ns = monotonic_ns();
		return 0;
	}
	if (state->uses_functions)
		note_every_call_is_probed(state->tracer, CALL_FUNCTIONS_REFUSED);
	if (state->uses_events)
		return loader_attach_to_event(loader, bpf->progs.call_event_exit,
					      state->events.exit_id, err)
			       ?: loader_attach_to_event(loader, bpf->progs.call_event_enter,
							 state->events.enter_id, err);
	if (state->uses_functions)
		return loader_attach_spare(loader, bpf->progs.syscall_exit, err)
			       ?: loader_attach_spare(loader, bpf->progs.syscall_enter, err);
	return 0;
}

static int start(void *context, struct error *err)
{
	struct syscall_state *state = context;

	return attach_to_calls(state, err)
		       ?: program_iterate(state->bpf->progs.syscall_find_earlier, 1, NULL, NULL,
					  err);
}

static void note_earlier(void *has_earlier, const void *call)
{
	*(bool *)has_earlier |= ((const struct open_call *)call)->before_trace;
}

static int stop_awaiting_earlier(void *context, struct error *err)
{
	struct syscall_state *state = context;
	bool has_earlier = false;

	if (!state->earlier_due_ns || monotonic_ns() < state->earlier_due_ns)
		return 0;

	int result = program_iterate(state->bpf->progs.syscall_list_open, sizeof(struct open_call),
				     note_earlier, &has_earlier, err);

	state->earlier_due_ns = has_earlier ? monotonic_ns() + NS_PER_SECOND : 0;
	if (!has_earlier)
		call_functions_leave_other_calls(&state->tracer->loader);
	return result;
}

/* "" for none. The caller frees it. */
static char *error_name(int error)
{
	const char *name = error ? strerrorname_np(error) : "";

	return name ? must_copy_string(name) : must_format("errno_%d", error);
}

static void put_calls(struct tracer *tracer, const struct cell_event *event)
{
	const struct cell_key *key = &event->key;
	struct calls_record record = { .thread = record_thread_as_of(tracer, &event->thread,
								     event->named_ns),
				       .first_bucket = key->band * BAND_BUCKETS,
				       .denied = (key->flags & CELL_DENIED) != 0,

				       .total_ns = event->cell.total_ns,
				       .max_ns = event->cell.max_ns };
	cleanup_free char *name =
		syscall_name(key->flags & CELL_COMPAT ? ABI_COMPAT : ABI_NATIVE, key->number);
	cleanup_free char *error = error_name(key->error);

	memcpy(record.counts, event->cell.counts, sizeof(record.counts));
	trace_put(tracer, &event->thread, RECORD_CALLS, trace_time(tracer, event->header.time_ns),
		  &record, name, error);
}

static void put_open_call(struct tracer *tracer, const struct open_call *call, bool has_returned)
{
	struct open_call_record record = { record_thread_from(&call->thread), call->age_ns,
					   call->before_trace, has_returned };
	cleanup_free char *name = syscall_name(call->abi, call->number);

	trace_put(tracer, &call->thread, RECORD_OPEN_CALL, trace_time(tracer, call->header.time_ns),
		  &record, name);
}

static void put_slow_call(struct tracer *tracer, const struct stack_event *event)
{
	const struct stack *stack = stacks_resolve(tracer->stacks, event);
	struct slow_call_record record = {
		.sample = { record_thread_from(&event->thread), stack->end, stack->was_copied },
		.duration_ns = event->call.duration_ns,
	};
	cleanup_free char *name = syscall_name(event->call.abi, event->call.number);
	cleanup_free char *error = error_name(event->call.error);

	snprintf(record.name, sizeof(record.name), "%s", name);
	snprintf(record.error, sizeof(record.error), "%s", error);
	trace_put_stack(tracer, RECORD_SLOW_CALL, event, stack, &record, sizeof(record));
}

static void handle(void *context, const struct event *event)
{
	struct syscall_state *state = context;

	if (is_cell_of(event, CELL_OF_SYSCALL))
		put_calls(state->tracer, (const void *)event);
	else if (event->type == EVENT_EARLIER_CALL)
		put_open_call(state->tracer, (const void *)event, true);
	else if (event->type == EVENT_SLOW_CALL)
		put_slow_call(state->tracer, (const void *)event);
}

static int check_functions(void *context, struct error *err)
{
	struct syscall_state *state = context;

	(void)err;
	if (state->tracer->loader.live->hooks_call_functions && call_functions_are_switched_off())
		__atomic_add_fetch(&state->tracer->loader.live->losses[LOSS_PROBE_SKIPPED], 1,
				   __ATOMIC_RELAXED);
	return 0;
}

static void put_call_in_flight(void *tracer, const void *call)
{
	put_open_call(tracer, call, false);
}

static int list_calls_in_flight(void *context, bool is_last, struct error *err)
{
	struct syscall_state *state = context;

	(void)is_last;
	return program_iterate(state->bpf->progs.syscall_list_open, sizeof(struct open_call),
			       put_call_in_flight, state->tracer, err);
}

static void release(void *context)
{
	call_functions_release(&((struct syscall_state *)context)->functions);
}

const struct probe syscall_probe = {
	.prefix = "syscall_",
	.state_size = sizeof(struct syscall_state),
	.configure = configure,
	.start = start,
	.handle = handle,
	.poll = stop_awaiting_earlier,
	.pause = list_calls_in_flight,
	.flush = check_functions,
	.release = release,
};
