/*
 * Counters for any scope. Each event is open once on each CPU, and counts whatever runs there.
 * When a task leaves the CPU, what the counters gained in its slice goes to its target.
 */
#include "bpf/histogram.h"
#include "bpf/scope.h"
#include "bpf/stat_types.h"

/* `counter_count` entries for each CPU. */
struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} stat_events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, struct counts_key);
	__type(value, struct counts_cell);
} stat_cells SEC(".maps");

struct slice {
	__u64 start_ns; /* 0 if it is not known whose the slice is */
	__u64 is_being_ended;
	struct counter_reading at_start[MAX_COUNTERS];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct slice);
} stat_slices SEC(".maps");

/* The target that pays for the rest of an exiting task. */
struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, __u32);
} stat_exiting SEC(".maps");

static const struct counts_cell no_counts;

static __always_inline __u32 counted_target(struct task_struct *task)
{
	__u32 target = task->pid ? scope_target(task) : NO_TARGET;

	/* A kernel thread may sit in a container's cgroup, or share its namespaces. */
	return task->flags & PF_KTHREAD && target != settings.host_target ? NO_TARGET : target;
}

static __always_inline struct counts_cell *cell_at(struct counts_key *key)
{
	struct counts_cell *cell;

	key->round = live.counts_round;
	/* A process has one cell, so that it has one name: its last. */
	if (rare(split) == SPLIT_NONE || rare(split) == SPLIT_CGROUP_NAMESPACE)
		key->shard = bpf_get_smp_processor_id() % HISTOGRAM_SHARDS;
	cell = bpf_map_lookup_elem(&stat_cells, key);
	if (!cell) {
		bpf_map_update_elem(&stat_cells, key, &no_counts, BPF_NOEXIST);
		cell = bpf_map_lookup_elem(&stat_cells, key);
	}
	if (!cell)
		count_loss(LOSS_MAP_FULL);
	return cell;
}

static __always_inline struct counts_cell *cell_of(struct task_struct *task)
{
	__u32 *last = task->flags & PF_EXITING ? bpf_task_storage_get(&stat_exiting, task, NULL, 0)
					       : NULL;
	struct counts_key key = { .target = last ? *last : counted_target(task) };

	if (!key.target)
		return NULL;
	if (rare(split))
		key.split_id = split_id_of(task);

	struct counts_cell *cell = cell_at(&key);

	if (!rare(split) || !cell || cell->named_as == name_hash(task))
		return cell;
	identify_even_exiting(&cell->thread, task, key.target);
	cell->named_as = name_hash(task);
	return cell;
}

/* Turns `gain` into what the event has gained. One that cannot be read did not run. */
static __always_inline void read_event(__u32 counter, struct counter_reading *at_start,
				       struct counter_reading *gain)
{
	struct counter_reading now;

	if (bpf_perf_event_read_value(&stat_events,
				      bpf_get_smp_processor_id() * settings.counter_count + counter,
				      (void *)&now, sizeof(now))) {
		gain->running_ns = 0;
		return;
	}
	*gain = (struct counter_reading){ now.value - at_start->value,
					  now.enabled_ns - at_start->enabled_ns,
					  now.running_ns - at_start->running_ns };
	*at_start = now;
}

/* Global, so that the verifier checks it only once. `cell` is NULL for a bystander. */
__noinline int stat_add_gain(struct slice *slice, struct counts_cell *cell, __u64 counter,
			     __u64 elapsed_ns, __u64 switches)
{
	struct counter_reading gain = { 0, elapsed_ns, elapsed_ns };

	if (!slice || counter >= MAX_COUNTERS || settings.counter_sources[counter] == SOURCE_NONE)
		return 0;
	if (settings.counter_sources[counter] == SOURCE_PERF_EVENT)
		read_event(counter, &slice->at_start[counter], &gain);
	else
		gain.value =
			settings.counter_sources[counter] == SOURCE_CLOCK ? elapsed_ns : switches;
	if (cell) {
		__sync_fetch_and_add(&cell->sums[counter].value, gain.value);
		__sync_fetch_and_add(&cell->sums[counter].enabled_ns, gain.enabled_ns);
		__sync_fetch_and_add(&cell->sums[counter].running_ns, gain.running_ns);
	}
	return 0;
}

/* If not, a task that is moved into a target would take along the slices of all before it. */
static __always_inline bool will_see_end(struct task_struct *task)
{
	return !rare(client_pid) || !live.misses_slices || task->flags & PF_EXITING ||
	       scope_place(task);
}

/* `task` is the running one. Returns false if this has interrupted another such call. */
static __always_inline bool end_slice(struct task_struct *task, struct task_struct *next,
				      bool is_switch)
{
	struct slice *slice = bpf_map_lookup_elem(&stat_slices, &(__u32){ 0 });

	if (!slice)
		return true;
	if (__sync_lock_test_and_set(&slice->is_being_ended, true)) {
		if (is_switch) {
			slice->start_ns = 0;
			count_loss(LOSS_PROBE_SKIPPED);
		}
		return false;
	}

	__u64 now_ns = bpf_ktime_get_ns(), start_ns = slice->start_ns;
	struct counts_cell *cell = live.tracing && start_ns ? cell_of(task) : NULL;

	slice->start_ns = will_see_end(next) ? now_ns : 0;
	for (__u32 counter = 0; counter < settings.counter_count; counter++)
		stat_add_gain(slice, cell, counter, now_ns - start_ns, is_switch);
	*(volatile __u64 *)&slice->is_being_ended = false;
	return true;
}

static __always_inline bool cut_slice(void)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return end_slice(task, task, false);
}

SEC("tp_btf/sched_switch")
int BPF_PROG(stat_switch, bool is_preempted, struct task_struct *previous, struct task_struct *next)
{
	end_slice(previous, next, true);
	return 0;
}

/* Just before a new name changes what --comm keeps. An exec comes here too, where perf begins. */
SEC("tp_btf/task_rename")
int BPF_PROG(stat_rename)
{
	cut_slice();
	return 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(stat_exit, struct task_struct *task)
{
	__u32 target = counted_target(task);

	if (!target)
		return 0;
	cut_slice();

	__u32 *last =
		bpf_task_storage_get(&stat_exiting, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);
	struct pid_mark *mark =
		settings.has_pid_targets ? bpf_task_storage_get(&scope_marks, task, NULL, 0) : NULL;

	/* As with perf, a process is counted up to here, and a cgroup also pays for the rest. */
	if (last && !(mark && mark->target))
		*last = target;
	return 0;
}

/* Run by the tracer on each CPU, for tasks that do not leave it. Again, if it returns true. */
SEC("raw_tp")
int stat_cut_slice(void *context)
{
	return !cut_slice();
}
