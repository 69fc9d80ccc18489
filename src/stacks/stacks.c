#include "stacks/stacks.h"

#include "base/clock.h"
#include "stacks/frames.h"
#include "stacks/user_walk.h"

/* A sample can be stamped a little before it shows in the ring. */
#define REORDER_SLACK_NS (20 * NS_PER_MS)
#define SWEEP_NS (200 * NS_PER_MS)
/* With the above and a process's lingering, an ended container is let go within 2 s. */
#define IDLE_LIFE_NS (800 * NS_PER_MS)

struct stacks {
	struct stack_context context;
	struct processes processes;
	struct roots roots;
	struct code_files files;
	struct frames frames;
	struct user_walk walk;
	struct stack stack;
	uint64_t swept_ns;
};

static void forget_process(void *context, struct process *process)
{
	struct stacks *stacks = context;

	kernel_rules_forget_process(&stacks->walk.kernel, process);
	jit_frames_forget(&stacks->frames, process);
}

static void forget_file(void *context, struct code_file *file)
{
	struct stacks *stacks = context;

	frames_retire(&stacks->frames, file->record, &file->frames);
	user_walk_forget_file(&stacks->walk, file);
}

struct stacks *stacks_new(const struct stack_context *context)
{
	struct stacks *stacks = must_new(struct stacks);

	stacks->context = *context;
	stacks->roots.hides_host = context->options->hides_host_files;
	stacks->processes = (struct processes){ .loader = context->loader,
						.on_forget = forget_process,
						.context = stacks };
	stacks->files = (struct code_files){ .loader = context->loader,
					     .roots = &stacks->roots,
					     .reader = context->options->reader,
					     .on_forget = forget_file,
					     .context = stacks };
	stacks->frames = (struct frames){ .context = &stacks->context,
					  .files = &stacks->files,
					  .debug.search = { .files = &stacks->files,
							    .options = context->options } };
	stacks->walk = (struct user_walk){ .mode = context->options->unwind_mode,
					   .files = &stacks->files,
					   .kernel = { .loader = context->loader,
						       .files = &stacks->files } };
	loader_enable(context->loader, "stack_");
	loader_enable(context->loader, "symbol_");
	return stacks;
}

void stacks_meet(struct stacks *stacks, const struct thread_identity *thread)
{
	uint64_t now_ns = loader_now_ns(stacks->context.loader);

	if (!thread->pid)
		return;
	side_band_collect(stacks->processes.side_band);
	processes_advance(&stacks->processes, now_ns);
	roots_assign(&stacks->roots, processes_get(&stacks->processes, thread, now_ns), now_ns);
}

static void meet_process(void *stacks, const void *thread)
{
	stacks_meet(stacks, thread);
}

int stacks_start(struct stacks *stacks, struct ring_reader *ring_reader, uint64_t ring_size,
		 struct error *err)
{
	/* The side band comes first, so that nothing falls between it and /proc. */
	stacks->processes.side_band = side_band_new(ring_size, err);
	stacks->files.symbolizer = stacks->processes.side_band ? symbolizer_new(err) : NULL;
	if (!stacks->files.symbolizer)
		return -EIO;
	ring_reader_also_drain(ring_reader, side_band_fd(stacks->processes.side_band),
			       side_band_drain, stacks->processes.side_band);

	return loader_iterate(stacks->context.loader->bpf->progs.scope_list_threads,
			      sizeof(struct thread_identity), meet_process, stacks, err);
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	processes_release(&stacks->processes);
	roots_sweep(&stacks->roots, UINT64_MAX);
	code_files_sweep(&stacks->files, UINT64_MAX);
	frames_release(&stacks->frames);
	symbolizer_free(stacks->files.symbolizer);
	side_band_free(stacks->processes.side_band);
	array_free(&stacks->walk.places);
	array_free(&stacks->stack.frames);
	free(stacks);
}

void stacks_begin_batch(struct stacks *stacks)
{
	side_band_collect(stacks->processes.side_band);
}

static enum stack_end add_user_frames(struct stacks *stacks, const struct stack_event *event)
{
	uint64_t time_ns = event->header.time_ns;
	struct process *process = processes_get(&stacks->processes, &event->thread, time_ns);

	if (!address_space_find(&process->space, user_walk_leaf(event)))
		processes_scan(&stacks->processes, process, time_ns);
	roots_assign(&stacks->roots, process, time_ns);
	if (process->has_unopened_files)
		code_files_hold_all(&stacks->files, process, time_ns);

	enum stack_end end = user_walk_run(&stacks->walk, process, event);

	for (size_t i = stacks->walk.places.count; i-- > 0;) {
		uint64_t address = stacks->walk.places.items[i];
		struct mapping *mapping = address_space_find(&process->space, address);

		*array_add(&stacks->stack.frames) =
			mapping ? frames_in_process(&stacks->frames, process, mapping, address,
						    time_ns)
				: frames_unknown(&stacks->frames, FRAME_USER);
	}
	return end;
}

static void add_kernel_frames(struct stacks *stacks, const struct stack_event *event)
{
	const __u64 *kernel = (const void *)(event + 1);
	bool is_sample = event->header.type == EVENT_SAMPLE;
	size_t first = 0;

	/* At a tracepoint the innermost frames are the probe's own. */
	while (!is_sample && first < event->kernel_frames &&
	       frames_in_kernel(&stacks->frames, kernel[first] - 1, &event->header).is_tracing)
		first++;
	/* The rest are return addresses, and the call is the byte before. */
	for (size_t i = event->kernel_frames; i-- > first;) {
		struct kernel_frame found = frames_in_kernel(
			&stacks->frames, kernel[i] - (i > 0 || !is_sample), &event->header);

		*array_add(&stacks->stack.frames) = found.frame;
		if (is_sample && found.hides_callees)
			return;
	}
}

const struct stack *stacks_resolve(struct stacks *stacks, const struct stack_event *event)
{
	struct stack *stack = &stacks->stack;

	processes_advance(&stacks->processes, event->header.time_ns);
	stack->frames.count = 0;
	stack->was_copied = event->end == WALK_COPIED;
	stack->end = event->end == WALK_WHOLE ? STACK_WHOLE : STACK_UNREADABLE;
	if (event->user_frames || stack->was_copied)
		stack->end = add_user_frames(stacks, event);

	if (!stacks->context.options->hides_kernel_frames)
		add_kernel_frames(stacks, event);
	return stack;
}

void stacks_end_batch(struct stacks *stacks, uint64_t batch_ns)
{
	processes_advance(&stacks->processes, batch_ns - REORDER_SLACK_NS);
	frames_end_batch(&stacks->frames, batch_ns);
	if (batch_ns - stacks->swept_ns < SWEEP_NS)
		return;
	stacks->swept_ns = batch_ns;
	processes_sweep(&stacks->processes, batch_ns);
	table_for_each(struct process, process, &stacks->processes.by_pid) {
		if (!process->root)
			continue;
		roots_assign(&stacks->roots, process, batch_ns);
		code_files_mark(&stacks->files, process, batch_ns);
	}
	debug_frames_mark(&stacks->frames, batch_ns);
	stored_files_mark(&stacks->frames, batch_ns);
	roots_sweep(&stacks->roots, batch_ns - IDLE_LIFE_NS);
	code_files_sweep(&stacks->files, batch_ns - IDLE_LIFE_NS);
}

void stacks_summarize(struct stacks *stacks)
{
	frames_end_interval(&stacks->frames);

	struct lost_record lost = { side_band_take_losses(stacks->processes.side_band) };

	if (lost.count)
		stream_put(stacks->context.stream, RECORD_LOST, stack_context_now(&stacks->context),
			   &lost, "mapping_reports");
}
