#include "stacks/resolver.h"

#include "base/clock.h"
#include "bpf/sched_types.h"
#include "stacks/frames.h"
#include "stacks/goroutine_samples.h"
#include "stacks/interpreters.h"
#include "stacks/jit_runtimes.h"
#include "stacks/script_merge.h"
#include "stacks/user_walk.h"
#include "stacks/wake_sources.h"

/* A sample can be stamped a little before it shows in the ring. */
#define REORDER_SLACK_NS (20 * NS_PER_MS)
#define SWEEP_NS (200 * NS_PER_MS)
/* With the above and a process's lingering, an ended container is let go within 2 s. */
#define IDLE_LIFE_NS (800 * NS_PER_MS)

struct resolver {
	struct stack_context context;
	struct helper_supervisor supervisor;
	struct processes processes;
	struct roots roots;
	struct code_files files;
	struct frames frames;
	struct user_walk walk;
	struct interpreters interpreters;
	struct script_stacks scripts;
	struct wake_sources wake_sources;
	struct goroutine_samples goroutines;
	place_list places;
	merged_list merged;
	struct stack stack, kernel_stack;
	uint64_t swept_ns;
};

static void forget_process(void *context, struct process *process)
{
	struct resolver *resolver = context;

	kernel_mappings_forget_process(&resolver->walk.mappings, process);
	address_rules_forget_process(&resolver->walk.addresses, process);
	frames_forget_process(&resolver->frames, process);
	interpreters_forget_process(&resolver->interpreters, process);
	goroutine_samples_forget_process(&resolver->goroutines, process);
}

static void forget_file(void *context, struct code_file *file)
{
	struct resolver *resolver = context;

	frames_forget_file(&resolver->frames, file);
	user_walk_forget_file(&resolver->walk, file);
}

struct resolver *resolver_new(const struct stack_context *context,
			      struct helper_supervisor supervisor)
{
	struct resolver *resolver = must_new(struct resolver);

	resolver->context = *context;
	resolver->supervisor = supervisor;
	resolver->roots.hides_host = context->options->hides_host_files;
	resolver->processes = (struct processes){ .loader = context->loader,
						  .on_forget = forget_process,
						  .context = resolver };
	resolver->files = (struct code_files){ .loader = context->loader,
					       .roots = &resolver->roots,
					       .reader = context->options->reader,
					       .on_forget = forget_file,
					       .context = resolver };
	frames_init(&resolver->frames, &resolver->context, &resolver->files);
	resolver->walk = (struct user_walk){
		.mode = context->options->unwind_mode,
		.files = &resolver->files,
		.mappings.loader = context->loader,
		.pages = { .loader = context->loader, .files = &resolver->files },
		.rules.files = &resolver->files,
		.addresses = { &resolver->files,
			       .tells_kernel = context->options->unwind_mode == UNWIND_AUTO },
		.script.stacks = &resolver->scripts
	};
	interpreters_init(&resolver->interpreters, &resolver->files, &resolver->frames.writer);
	resolver->scripts.names = (struct script_names){ .files = &resolver->files,
							 .writer = &resolver->frames.writer,
							 .walker = &resolver->interpreters.walker };
	resolver->wake_sources.loader = context->loader;
	loader_enable(context->loader, "stack_");
	loader_enable(context->loader, "symbol_");
	loader_enable(context->loader, "backing_");
	return resolver;
}

void resolver_sample_goroutines(struct resolver *resolver)
{
	resolver->goroutines = (struct goroutine_samples){ .context = &resolver->context,
							   .files = &resolver->files,
							   .frames = &resolver->frames };
}

static void meet_at(struct resolver *resolver, const struct thread_identity *thread,
		    uint64_t time_ns)
{
	struct process *process = processes_get(&resolver->processes, thread, time_ns);

	roots_assign(&resolver->roots, process, time_ns);
	interpreters_search(&resolver->interpreters, process, time_ns);
}

void resolver_meet(struct resolver *resolver, const struct thread_identity *thread)
{
	uint64_t now_ns = loader_now_ns(resolver->context.loader);

	if (!thread->pid)
		return;
	side_band_collect(resolver->processes.side_band);
	processes_advance(&resolver->processes, now_ns);
	meet_at(resolver, thread, now_ns);
}

void resolver_expect(struct resolver *resolver, const char *program)
{
	bool is_awaiting = true;

	table_for_each(struct process, process, &resolver->processes.by_pid)
		is_awaiting &= !process->target;
	if (program ? script_runtime_of_path(program) != NULL : is_awaiting)
		script_walker_load(&resolver->interpreters.walker, SCRIPT_ANY_LANGUAGE);
}

static void meet_process(void *resolver, const void *thread)
{
	resolver_meet(resolver, thread);
}

int resolver_start(struct resolver *resolver, struct ring_reader *ring_reader, uint64_t ring_size,
		   struct error *err)
{
	/* The side band comes first, so that nothing falls between it and /proc. */
	resolver->processes.side_band = side_band_new(ring_size, err);
	resolver->files.symbolizer = resolver->processes.side_band ? symbolizer_new(err) : NULL;
	if (!resolver->files.symbolizer)
		return -EIO;
	symbolizer_supervise(resolver->files.symbolizer, resolver->supervisor);
	ring_reader_also_drain(ring_reader, side_band_fd(resolver->processes.side_band),
			       side_band_drain, resolver->processes.side_band);
	return 0;
}

int resolver_meet_all(struct resolver *resolver, struct error *err)
{
	return program_iterate(resolver->context.loader->bpf->progs.scope_list_threads,
			       sizeof(struct thread_identity), meet_process, resolver, err);
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	processes_release(&resolver->processes);
	roots_sweep(&resolver->roots, UINT64_MAX);
	code_files_sweep(&resolver->files, UINT64_MAX);
	frames_release(&resolver->frames);
	script_stacks_release(&resolver->scripts);
	interpreters_release(&resolver->interpreters);
	table_clear(&resolver->wake_sources.by_address);
	array_free(&resolver->places);
	array_free(&resolver->merged);
	symbolizer_free(resolver->files.symbolizer);
	side_band_free(resolver->processes.side_band);
	array_free(&resolver->walk.places);
	array_free(&resolver->stack.frames);
	array_free(&resolver->kernel_stack.frames);
	free(resolver);
}

void resolver_begin_batch(struct resolver *resolver)
{
	side_band_collect(resolver->processes.side_band);
}

static struct place user_place(struct resolver *resolver, struct process *process, uint64_t address,
			       const struct event *event)
{
	struct place place = { FRAME_USER, address, NULL, process, event, .address = address };
	struct mapping *mapping = address_space_find(&process->space, address);

	if (!mapping)
		return place;
	/* Only a jitdump file names the code of an assembly. */
	if (!mapping->is_assembly || !jit_dump_of_process(process))
		place.file = code_files_get_unless_generated(&resolver->files, process, mapping,
							     event->time_ns);
	if (!place.file) {
		place.kind = FRAME_JIT;
		return place;
	}
	place.position = mapping_offset_of(mapping, address);
	interpreters_meet_file(&resolver->interpreters, process, place.file);
	return place;
}

/* Fills `merged` from `places`, whose walk came to `end`. Returns the end of the whole. */
static enum stack_end merge_script(struct resolver *resolver, struct process *process,
				   const struct stack_event *event, enum stack_end end)
{
	const struct interpreter *interpreter = &process->interpreter;
	const struct script_calls *script = &(const struct script_calls){};
	enum script_activity activity = SCRIPT_DOES_NOT_RUN;

	if (interpreter->runtime && interpreter->runtime->shares_stack) {
		script_places_merge(&resolver->walk.script, &resolver->walk.places,
				    &resolver->places, &resolver->merged);
		interpreters_note_sample(&resolver->interpreters, process, event,
					 resolver->walk.script.script);
		return end;
	}
	if (interpreter->runtime) {
		activity =
			script_merge_activity(interpreter, &resolver->places, end == STACK_WHOLE);
		script = script_stacks_find(&resolver->scripts, process, event, activity, NULL);
	}
	script_merge(interpreter, &resolver->places, end == STACK_WHOLE, script, &resolver->merged);
	if (end != STACK_WHOLE || script->end == SCRIPT_WHOLE ||
	    (!activity && !script->calls.count))
		return end;
	return script->end == SCRIPT_TOO_DEEP ? STACK_TOO_DEEP : STACK_NO_SCRIPT_FRAMES;
}

static enum stack_end add_user_frames(struct resolver *resolver, const struct stack_event *event)
{
	uint64_t time_ns = event->header.time_ns;
	struct process *process = processes_get(&resolver->processes, &event->thread, time_ns);

	if (!address_space_find(&process->space, user_walk_leaf(event)))
		processes_scan(&resolver->processes, process, time_ns);
	roots_assign(&resolver->roots, process, time_ns);
	if (process->has_unopened_files) {
		code_files_hold_all(&resolver->files, process, time_ns);
		interpreters_search(&resolver->interpreters, process, time_ns);
	}

	enum stack_end end = user_walk_run(&resolver->walk, process, event);

	resolver->places.count = 0;
	for (size_t i = resolver->walk.places.count; i-- > 0;)
		*array_add(&resolver->places) = user_place(
			resolver, process, resolver->walk.places.items[i].address, &event->header);
	array_for_each(place, &resolver->places)
		goroutine_samples_meet(&resolver->goroutines, process, place, &event->thread);
	end = merge_script(resolver, process, event, end);
	array_for_each(frame, &resolver->merged)
		*array_add(&resolver->stack.frames) =
			frame->place ? frames_find(&resolver->frames, frame->place).number
				     : frame->script_frame;
	return end;
}

void resolver_take_script(struct resolver *resolver, const struct event *event)
{
	script_stacks_take(&resolver->scripts, event);
}

static struct found_frame kernel_frame(struct resolver *resolver, uint64_t address,
				       const struct stack_event *event)
{
	return frames_find(&resolver->frames, &(struct place){ .kind = FRAME_KERNEL,
							       .position = address,
							       .event = &event->header });
}

static void add_kernel_frames(struct resolver *resolver, const struct stack_event *event,
			      struct stack *stack)
{
	const __u64 *kernel = (const void *)(event + 1);
	bool is_sample = event->header.type == EVENT_SAMPLE;
	size_t first = 0, count = event->kernel_frames;

	if (event->header.type == EVENT_WAKER_STACK) {
		stack->source = wake_source_of(&resolver->wake_sources, event);
		if (event->wait.facts != WAKE_IN_CALL)
			return;
		while (count && !kernel[count - 1])
			count--;
	}
	if (resolver->context.options->hides_kernel_frames)
		return;
	/* At a tracepoint the innermost frames are the probe's own. */
	while (!is_sample && first < count &&
	       kernel_frame(resolver, kernel[first] - 1, event).is_tracing)
		first++;
	/* The rest are return addresses, and the call is the byte before. */
	for (size_t i = count; i-- > first;) {
		struct found_frame found =
			kernel_frame(resolver, kernel[i] - (i > 0 || !is_sample), event);

		*array_add(&stack->frames) = found.number;
		if (is_sample && found.hides_callees)
			return;
	}
}

/* Returns whether the event has a user part. */
static bool begin_stack(struct stack *stack, const struct stack_event *event)
{
	stack->frames.count = 0;
	stack->was_copied = event->end == WALK_COPIED;
	stack->end = event->end == WALK_WHOLE ? STACK_WHOLE : STACK_UNREADABLE;
	stack->source = PARTY_OWN;
	stack->is_cut_short = false;
	return event->user_frames || stack->was_copied;
}

const struct stack *resolver_resolve(struct resolver *resolver, const struct stack_event *event)
{
	struct stack *stack = &resolver->stack;

	processes_advance(&resolver->processes, event->header.time_ns);
	if (begin_stack(stack, event))
		stack->end = add_user_frames(resolver, event);
	add_kernel_frames(resolver, event, stack);
	return stack;
}

const struct stack *resolver_resolve_at_once(struct resolver *resolver,
					     const struct stack_event *event)
{
	struct stack *stack = &resolver->kernel_stack;

	if (begin_stack(stack, event)) {
		*array_add(&stack->frames) =
			frame_writer_unknown(&resolver->frames.writer, FRAME_USER);
		stack->end = STACK_UNKNOWN_CODE;
		stack->is_cut_short = true;
	}
	add_kernel_frames(resolver, event, stack);
	return stack;
}

bool resolver_prepare(struct resolver *resolver, const struct stack_event *const *events,
		      size_t count)
{
	if (!resolver->walk.has_missed_rules)
		return false;
	user_walk_prepare(&resolver->walk, &resolver->processes, events, count);
	resolver->walk.has_missed_rules = false;
	return true;
}

void resolver_ask_pending(struct resolver *resolver)
{
	rule_pages_fill(&resolver->walk.pages);
	frames_ask_pending(&resolver->frames);
}

static void keep_identity(void *kept, const void *thread)
{
	memcpy(kept, thread, sizeof(struct thread_identity));
}

/* So that even the first stack of such a process has its script's frames, if it is not too soon. */
static void meet_new_interpreters(struct resolver *resolver, uint64_t time_ns)
{
	const struct bpf_program *list = resolver->context.loader->bpf->progs.scope_list_threads;

	array_for_each(pid, &resolver->processes.new_interpreters) {
		const struct process *process = processes_find(&resolver->processes, *pid);
		struct thread_identity thread = {};

		if (process && !process->interpreter.runtime && !process->exited_ns)
			program_iterate_process(list, *pid, sizeof(thread), keep_identity, &thread,
						&(struct error){});
		if (thread.pid == *pid)
			meet_at(resolver, &thread, time_ns);
	}
	resolver->processes.new_interpreters.count = 0;
}

void resolver_end_batch(struct resolver *resolver, uint64_t batch_ns)
{
	processes_advance(&resolver->processes, batch_ns - REORDER_SLACK_NS);
	meet_new_interpreters(resolver, batch_ns - REORDER_SLACK_NS);
	goroutine_samples_take(&resolver->goroutines);
	resolver_ask_pending(resolver);
	frames_end_batch(&resolver->frames, batch_ns);
	if (batch_ns - resolver->swept_ns < SWEEP_NS)
		return;
	resolver->swept_ns = batch_ns;
	processes_sweep(&resolver->processes, batch_ns);
	table_for_each(struct process, process, &resolver->processes.by_pid) {
		if (!process->root)
			continue;
		roots_assign(&resolver->roots, process, batch_ns);
		code_files_mark(&resolver->files, process, batch_ns);
	}
	script_stacks_sweep(&resolver->scripts, batch_ns);
	frames_keep_files(&resolver->frames, batch_ns);
	roots_sweep(&resolver->roots, batch_ns - IDLE_LIFE_NS);
	code_files_sweep(&resolver->files, batch_ns - IDLE_LIFE_NS);
}

void resolver_end_interval(struct resolver *resolver, bool is_last)
{
	goroutine_samples_end_interval(&resolver->goroutines);
	frames_ask_pending(&resolver->frames);
	frames_end_interval(&resolver->frames, is_last);

	struct lost_record lost = { side_band_take_losses(resolver->processes.side_band) };

	if (lost.count)
		stream_put(resolver->context.stream, RECORD_LOST,
			   stack_context_now(&resolver->context), &lost, "mapping_reports");
}
