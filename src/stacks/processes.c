#include "stacks/processes.h"

#include <signal.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/proc.h"

/* Samples go on for a little after the report of an exit. */
#define LINGER_NS (300 * NS_PER_MS)
#define RESCAN_NS (250 * NS_PER_MS)
/* Unmapping is not reported, so a long-lived JIT would pile these up. */
#define MAX_MAPPINGS 16384

struct process *processes_find(const struct processes *processes, uint32_t pid)
{
	return table_find(&processes->by_pid, &pid, sizeof(pid));
}

static struct process *find_or_add(struct processes *processes, uint32_t pid)
{
	struct process *process =
		table_find_or_add(&processes->by_pid, &pid, sizeof(pid), sizeof(*process));

	process->pid = pid;
	return process;
}

static struct process *reset(struct processes *processes, struct process *process)
{
	processes->on_forget(processes->context, process);
	address_space_clear(&process->space);
	*process = (struct process){ .pid = process->pid };
	return process;
}

static void drop(struct processes *processes, struct process *process)
{
	table_remove(&processes->by_pid, reset(processes, process));
}

static void apply_fork(struct processes *processes, const struct change *change)
{
	struct process *child = reset(processes, find_or_add(processes, change->pid));
	const struct process *parent = processes_find(processes, change->parent);

	if (!parent)
		return;
	address_space_overlay(&child->space, &parent->space);
	child->is_known_whole = parent->is_known_whole;
	child->has_unopened_files = true;
}

static void apply_mapping(struct processes *processes, struct change *change)
{
	struct process *process = find_or_add(processes, change->pid);

	if (process->space.mappings.count >= MAX_MAPPINGS)
		reset(processes, process);
	change->range.not_before_ns = loader_wall_time_ns(processes->loader, change->time_ns);
	if (address_space_map(&process->space, &change->range, change->path)->kind != MAPPING_FILE)
		return;
	process->has_unopened_files = true;
	if (script_runtime_of_path(change->path))
		*array_add(&processes->new_interpreters) = process->pid;
}

static void apply(struct processes *processes, struct change *change)
{
	struct process *process = processes_find(processes, change->pid);

	switch (change->kind) {
	case CHANGE_MAPPING:
		apply_mapping(processes, change);
		break;
	case CHANGE_FORK:
		apply_fork(processes, change);
		break;
	case CHANGE_EXEC:
		reset(processes, find_or_add(processes, change->pid))->is_known_whole = true;
		break;
	case CHANGE_EXIT:
		if (process)
			process->exited_ns = change->time_ns;
		break;
	case CHANGE_LOSS:
		processes_release(processes);
		processes->blind_until_ns = loader_now_ns(processes->loader);
		break;
	}
}

void processes_advance(struct processes *processes, uint64_t time_ns)
{
	for (struct change *change; (change = side_band_pop(processes->side_band, time_ns));) {
		/* What other CPUs reported during a loss is only a part of what happened. */
		if (change->time_ns >= processes->blind_until_ns || change->kind == CHANGE_LOSS)
			apply(processes, change);
		free(change);
	}
}

static bool read_maps(const struct process *process, struct address_space *space)
{
	cleanup_free char *maps = file_read("/proc/%u/maps", process->tid);
	struct proc_mapping line;
	struct proc_stat stat;

	if (!maps || !proc_read_stat(process->pid, &stat))
		return false;

	int64_t started_ns = MIN(proc_started_ns(&stat), proc_first_seen_ns(process->pid));

	for (char *rest = maps; proc_next_mapping(&rest, &line);) {
		struct mapped_range range = { line.start,
					      line.end,
					      line.offset,
					      { IDENTITY_FROM_MAPS, line.dev, line.ino, 0 },
					      started_ns };

		if (line.is_executable && space->mappings.count < MAX_MAPPINGS / 2)
			address_space_map(space, &range, line.path);
	}
	return space->mappings.count;
}

/* /proc shows the present. Takes out what the side band says came after the event. */
static bool undo_later_changes(struct processes *processes, uint32_t pid,
			       struct address_space *space)
{
	size_t count;

	side_band_collect(processes->side_band);

	struct change *const *later = side_band_peek(processes->side_band, &count);

	for (size_t i = 0; i < count; i++) {
		if (later[i]->kind != CHANGE_LOSS && later[i]->pid != pid)
			continue;
		if (later[i]->kind == CHANGE_MAPPING)
			address_space_unmap(space, later[i]->range.start, later[i]->range.end);
		else if (later[i]->kind != CHANGE_EXIT)
			return false;
	}
	return true;
}

void processes_scan(struct processes *processes, struct process *process, uint64_t time_ns)
{
	struct address_space found = {};

	if (time_ns < processes->blind_until_ns ||
	    (process->scanned_ns && time_ns < process->scanned_ns + RESCAN_NS))
		return;
	process->scanned_ns = time_ns;
	if (!read_maps(process, &found) || !undo_later_changes(processes, process->pid, &found)) {
		address_space_clear(&found);
		return;
	}
	address_space_overlay(&found, &process->space);
	address_space_clear(&process->space);
	process->space = found;
	process->is_known_whole = true;
	process->has_unopened_files = true;
}

struct process *processes_get(struct processes *processes, const struct thread_identity *thread,
			      uint64_t time_ns)
{
	struct process *process = find_or_add(processes, thread->pid);

	process->tid = thread->tid;
	process->container_pid = thread->container_pid;
	process->target = thread->target;
	/* Its first thread has exited, and this one has not. */
	if (process->exited_ns && thread->tid != thread->pid)
		process->exited_ns = time_ns;
	if (!process->is_known_whole)
		processes_scan(processes, process, time_ns);
	return process;
}

void processes_sweep(struct processes *processes, uint64_t time_ns)
{
	table_for_each(struct process, process, &processes->by_pid) {
		/* One that was first heard of after the exit of its first thread gets no report. */
		if (!process->exited_ns && process->scanned_ns && kill(process->pid, 0) < 0 &&
		    errno == ESRCH)
			process->exited_ns = loader_now_ns(processes->loader);
		if (process->exited_ns && process->exited_ns + LINGER_NS < time_ns)
			drop(processes, process);
	}
}

void processes_release(struct processes *processes)
{
	table_for_each(struct process, process, &processes->by_pid)
		drop(processes, process);
	array_free(&processes->new_interpreters);
}
