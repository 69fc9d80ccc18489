#include "capture/stacks/stacks.h"

#include <unistd.h>

#include "base/clock.h"
#include "capture/stacks/frames.h"

/* A sample can be stamped a little before it shows in the ring. */
#define REORDER_SLACK_NS (20 * NS_PER_MS)
#define SWEEP_NS (200 * NS_PER_MS)
/* With the above and a process's lingering, an ended container is let go within 2 s. */
#define IDLE_LIFE_NS (800 * NS_PER_MS)

struct stacks {
	struct tracer *tracer;
	struct processes processes;
	struct roots roots;
	struct code_files files;
	struct frames frames;
	struct stack stack;
	uint64_t swept_ns;
};

static void forget_process(void *context, struct process *process)
{
	(void)context;
	(void)process;
}

static void forget_file(void *context, struct code_file *file)
{
	(void)context;
	(void)file;
}

struct stacks *stacks_new(struct tracer *tracer)
{
	struct stacks *stacks = must_new(struct stacks);

	stacks->tracer = tracer;
	stacks->processes = (struct processes){ .loader = &tracer->loader,
						.on_forget = forget_process,
						.context = stacks };
	stacks->files = (struct code_files){ .roots = &stacks->roots,
					     .on_forget = forget_file,
					     .context = stacks };
	stacks->frames = (struct frames){ .tracer = tracer, .files = &stacks->files };
	loader_enable(&tracer->loader, "symbol_");
	return stacks;
}

static void meet_process(void *context, const void *thread)
{
	struct stacks *stacks = context;
	uint64_t now_ns = loader_now_ns(&stacks->tracer->loader);

	if (!((const struct thread_identity *)thread)->pid)
		return;
	side_band_collect(stacks->processes.side_band);
	processes_advance(&stacks->processes, now_ns);
	roots_assign(&stacks->roots, processes_get(&stacks->processes, thread, now_ns), now_ns);
}

int stacks_start(struct stacks *stacks, struct error *err)
{
	struct tracer *tracer = stacks->tracer;

	/* The side band comes first, so that nothing falls between it and /proc. */
	stacks->processes.side_band = side_band_new(err);
	stacks->files.symbolizer = stacks->processes.side_band ? symbolizer_new(err) : NULL;
	if (!stacks->files.symbolizer)
		return -EIO;
	pump_also_drain(tracer->pump, side_band_fd(stacks->processes.side_band), side_band_drain,
			stacks->processes.side_band);

	/* A program starts as a copy of the tracer, and with its root. */
	array_for_each(target, &tracer->scope->targets)
		if (target->kind == SELECT_PROGRAM)
			meet_process(stacks,
				     &(struct thread_identity){
					     .pid = getpid(),
					     .tid = getpid(),
					     .container_pid = getpid(),
					     .target = target_number(tracer->scope, target) });
	return loader_iterate(tracer->loader.bpf->progs.scope_list_threads,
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
	array_free(&stacks->stack.frames);
	free(stacks);
}

void stacks_begin_batch(struct stacks *stacks)
{
	side_band_collect(stacks->processes.side_band);
}

/* A return address can lie just past its function's end; the call is the byte before. */
static uint64_t place_of(const __u64 *addresses, size_t index)
{
	return addresses[index] - (index > 0);
}

static void add_user_frames(struct stacks *stacks, const struct sample_event *sample,
			    const __u64 *addresses)
{
	uint64_t time_ns = sample->header.time_ns;
	struct process *process = processes_get(&stacks->processes, &sample->thread, time_ns);
	size_t count = 0;

	if (!address_space_find(&process->space, addresses[0]))
		processes_scan(&stacks->processes, process, time_ns);
	roots_assign(&stacks->roots, process, time_ns);
	if (process->has_unopened_files)
		code_files_hold_all(&stacks->files, process, time_ns);

	/* A frame pointer that was none leads to addresses that are not code. */
	while (count < sample->user_frames &&
	       address_space_find(&process->space, place_of(addresses, count)))
		count++;
	if (!count)
		*array_add(&stacks->stack.frames) = frames_unknown(&stacks->frames, FRAME_USER);
	while (count--) {
		uint64_t address = place_of(addresses, count);
		struct mapping *mapping = address_space_find(&process->space, address);

		*array_add(&stacks->stack.frames) =
			frames_in_process(&stacks->frames, process, mapping, address, time_ns);
	}
}

const struct stack *stacks_resolve(struct stacks *stacks, const struct sample_event *sample)
{
	const __u64 *kernel = (const void *)(sample + 1);
	struct stack *stack = &stacks->stack;

	processes_advance(&stacks->processes, sample->header.time_ns);
	stack->frames.count = 0;
	stack->complete = !sample->user_frames;
	if (sample->user_frames)
		add_user_frames(stacks, sample, kernel + sample->kernel_frames);
	for (size_t i = sample->kernel_frames; i-- > 0;)
		*array_add(&stack->frames) = frames_in_kernel(&stacks->frames, place_of(kernel, i),
							      sample->header.time_ns);
	return stack;
}

void stacks_end_batch(struct stacks *stacks, uint64_t batch_ns)
{
	processes_advance(&stacks->processes, batch_ns - REORDER_SLACK_NS);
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
	roots_sweep(&stacks->roots, batch_ns - IDLE_LIFE_NS);
	code_files_sweep(&stacks->files, batch_ns - IDLE_LIFE_NS);
}

void stacks_summarize(struct stacks *stacks)
{
	trace_loss(stacks->tracer, "mapping_reports",
		   side_band_take_losses(stacks->processes.side_band));
}
