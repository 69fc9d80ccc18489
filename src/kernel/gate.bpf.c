/* Finds the traces whose fence holds a task, and runs their programs. See gate.h. */
#include "vmlinux/kernel.h"

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "bpf/block_cgroup.h"
#include "bpf/cgroup_ancestors.h"
#include "bpf/gate_marks.h"
#include "bpf/turns.h"

#define OUTSIDE_SLOTS 4096
/* The kernel allows 33 tail calls for an event, and a trace may need two more for a script. */
#define MAX_VISITS 11

char LICENSE[] SEC("license") = "GPL";

struct gate_state state;
/* The salted ids of cgroups that are in no fence. */
__u64 outside[OUTSIDE_SLOTS] = {};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, GATE_SLOTS *MAX_FENCE_SIZE);
	__type(key, struct fence_key);
	__type(value, __u32);
} fences SEC(".maps");

/* Only a task that has been in a fence has one. */
struct membership {
	__u64 cgroup_id;
	__u64 salt;
	__u64 slots;
	/* Those of the cgroups that it has left, whose traces may have a call or a wait to end. */
	__u64 former_slots;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct membership);
} memberships SEC(".maps");

struct fence_search {
	struct cgroup *cgroup;
	__u64 slots;
};

static long search_level(__u32 level, struct fence_search *search)
{
	for (__u64 lane = 0, id = ancestor_id(search->cgroup, level); lane < GATE_LANES; lane++) {
		__u32 *slot = bpf_map_lookup_elem(&fences, &(struct fence_key){ id, lane });

		if (slot)
			search->slots |= 1ULL << *slot % GATE_SLOTS;
	}
	return 0;
}

/* Global, or the verifier would take the loop's result for a constant. */
__noinline int find_slots(__u64 cgroup_address, __u64 *slots)
{
	struct fence_search search = { (void *)cgroup_address, 0 };

	bpf_loop(count_ancestors(search.cgroup), search_level, &search, 0);
	if (slots)
		bpf_probe_read_kernel(slots, sizeof(*slots), &search.slots);
	return 0;
}

static __noinline __u64 look_again(struct task_struct *task, struct membership *known, __u64 salt)
{
	struct cgroup *cgroup = BPF_CORE_READ(task, cgroups, dfl_cgrp);
	__u64 id = BPF_CORE_READ(cgroup, kn, id), slots = 0;

	find_slots((__u64)cgroup, &slots);
	if (!slots)
		outside[id % OUTSIDE_SLOTS] = id + salt;
	else if (!known)
		known = bpf_task_storage_get(&memberships, task, NULL,
					     BPF_LOCAL_STORAGE_GET_F_CREATE);
	if (!known)
		return slots;
	if (known->cgroup_id != id)
		known->former_slots |= known->slots & ~slots;
	known->former_slots &= state.slots_in_use;
	known->slots = slots;
	barrier();
	known->cgroup_id = id;
	known->salt = salt;
	return slots | known->former_slots;
}

static __always_inline __u64 slots_of(struct task_struct *task)
{
	struct membership *known =
		task->bpf_storage ? bpf_task_storage_get(&memberships, task, NULL, 0) : NULL;
	__u64 id = task->cgroups->dfl_cgrp->kn->id, salt = state.salt;

	if (known && known->cgroup_id == id && known->salt == salt)
		return known->slots | known->former_slots;
	if (!known && outside[id % OUTSIDE_SLOTS] == id + salt)
		return 0;
	return look_again(task, known, salt);
}

/* For the end of something that a trace can only have begun in the task's storage. */
static __always_inline __u64 slots_with_state(struct task_struct *task)
{
	return task->bpf_storage ? slots_of(task) : 0;
}

static __always_inline void add_turn(struct cpu_history *history, struct task_struct *task,
				     __u64 start_ns)
{
	turns_add(history, task,
		  (struct turn){ .start_ns = start_ns,
				 .cgroup = task->pid ? task->cgroups->dfl_cgrp->kn->id : 0 });
}

static __always_inline __u64 slots_at_switch(bool is_preempted, struct task_struct *previous,
					     struct task_struct *next)
{
	__u32 cpu = bpf_get_smp_processor_id();
	struct cpu_history *history =
		state.slots_with_queues ? bpf_map_lookup_elem(&queue_all_turns, &cpu) : NULL;

	if (!history)
		return slots_of(previous);

	__u64 now_ns = has_queue_clock() ? previous->se.cfs_rq->rq->clock : bpf_ktime_get_ns();

	if (has_queue_clock() && state.is_offset_stale && !is_preempted) {
		state.queue_clock_offset_ns = now_ns - bpf_ktime_get_ns();
		state.is_offset_stale = false;
	}
	if (turns_lack(history, previous))
		add_turn(history, previous, previous->sched_info.last_arrival);
	add_turn(history, next, now_ns);
	return slots_of(previous) | (slots_of(next) & state.slots_with_queues);
}

static __always_inline __u64 slots_marked_at(__u64 address)
{
	__u64 *marks = marks_at(address);

	return marks ? *marks : 0;
}

static __always_inline __u64 slots_of_socket(const __u64 *argument)
{
	__u64 address;

	/* The verifier allows no arithmetic on the pointer itself. */
	bpf_probe_read_kernel(&address, sizeof(address), argument);
	return slots_marked_at(address);
}

/* For what a worker of the kernel submits on a cgroup's behalf. */
static __noinline __u64 slots_of_io_state(struct cgroup_subsys_state *io)
{
	struct cgroup *cgroup = BPF_CORE_READ(io, cgroup);
	__u64 id = BPF_CORE_READ(cgroup, kn, id), salt = state.salt, slots = 0;

	if (!BPF_CORE_READ(cgroup, level))
		return 0;
	/* No fence says whose a cgroup v1 is. */
	if (BPF_CORE_READ(cgroup, root, hierarchy_id))
		return -1;
	if (outside[id % OUTSIDE_SLOTS] != id + salt)
		find_slots((__u64)cgroup, &slots);
	if (!slots)
		outside[id % OUTSIDE_SLOTS] = id + salt;
	return slots;
}

/* A trace that will see it complete must see it begin, or take it for an older one there. */
static __always_inline __u64 slots_of_bio(struct bio *bio)
{
	struct task_struct *task = bpf_get_current_task_btf();
	struct cgroup_subsys_state *io = io_state_of(bio);

	return slots_marked_at((__u64)io) | slots_of(task) |
	       (io && !is_state_of(task, io) ? slots_of_io_state(io) : 0);
}

/* The kernel merges only the bios of one cgroup. */
static __always_inline __u64 slots_of_request(struct request *request)
{
	struct bio *bio = BPF_CORE_READ(request, bio);

	return bio ? slots_marked_at((__u64)io_state_of(bio)) : 0;
}

/* BPF has no instruction for it. This counts the bits below the lowest that is set. */
static __always_inline __u32 lowest_slot(__u64 slots)
{
	__u64 below = (slots - 1) & ~slots;

	below -= below >> 1 & 0x5555555555555555;
	below = (below & 0x3333333333333333) + (below >> 2 & 0x3333333333333333);
	return ((below + (below >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

__noinline int pass_over(__u64 slots)
{
	for (int slot = 0; slot < GATE_SLOTS; slot++)
		__sync_fetch_and_add(&state.passed_over[slot], slots >> slot & 1);
	return 0;
}

/* A tail call from a function comes back to that function's caller. */
static __noinline int visit(void *context, void *programs, __u32 slot)
{
	bpf_tail_call(context, programs, slot);
	return 0;
}

static __always_inline void visit_all(void *context, void *programs, __u64 slots, int most)
{
#pragma nounroll
	for (int turn = 0; slots && turn < most; turn++, slots &= slots - 1)
		visit(context, programs, lowest_slot(slots));
	if (slots)
		pass_over(slots);
}

#define RUNNING bpf_get_current_task_btf()
#define ARGUMENT(index) ((void *)arguments[index])
#define DEFINE_PROGRAM(name, kinds, use, section, slots)                             \
	struct {                                                                     \
		__uint(type, BPF_MAP_TYPE_PROG_ARRAY);                               \
		__uint(max_entries, GATE_SLOTS);                                     \
		__type(key, __u32);                                                  \
		__type(value, __u32);                                                \
	} to_##name SEC(".maps");                                                    \
	SEC(section)                                                                 \
	int gate_##name(__u64 *arguments)                                            \
	{                                                                            \
		visit_all(arguments, &to_##name, (slots)&state.entered[HOOK_##name], \
			  (kinds)&GATE_MARKING ? MARKING_SLOTS : MAX_VISITS);        \
		return (use) == USE_IF_PREEMPTED ? KEEP_EVENT : 0;                   \
	}

FOR_EACH_GATE_HOOK(DEFINE_PROGRAM)

SEC("iter/task")
int meet_threads(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;

	if (task && !(task->flags & PF_EXITING))
		slots_of(task);
	return 0;
}
