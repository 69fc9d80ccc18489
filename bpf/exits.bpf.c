/* Reports each process in scope that ends. */
#include "bpf/identity.h"
#include "bpf/ring.h"
#include "bpf/sched_types.h"
#include "bpf/scope.h"

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__type(key, __u64);
	__type(value, __u8);
} ended_lately SEC(".maps");

static __always_inline bool is_first_to_report(struct task_struct *leader)
{
	__u64 key = leader->start_time << 22 ^ leader->pid;

	return bpf_map_update_elem(&ended_lately, &key, &(__u8){ 0 }, BPF_NOEXIST) == 0;
}

SEC("tp_btf/sched_process_exit")
int BPF_PROG(ended_process, struct task_struct *task)
{
	struct signal_struct *signal = task->signal;
	struct task_struct *leader = task->group_leader;
	__u32 target = live.tracing && !signal->live.counter && !(task->flags & PF_KTHREAD)
			       ? scope_target(task)
			       : NO_TARGET;

	/* Two threads can both find that they are the last, so only one of them may say so. */
	if (!target || !is_first_to_report(leader))
		return 0;

	struct exit_event event = {
		.header = { EVENT_EXIT, sizeof(event), bpf_ktime_get_ns() },
		/* A thread's time joins the process's only once it is gone. */
		.cpu_ns = signal->sum_sched_runtime + leader->se.sum_exec_runtime +
			  (task->pid == task->tgid ? 0 : task->se.sum_exec_runtime),
		.was_killed_for_memory = BPF_CORE_READ(signal, oom_mm) != NULL
	};

	event.life_ns = event.header.time_ns - leader->start_time;
	identify_thread(&event.thread, task, target);
	ring_send(&event.header, sizeof(event));
	return 0;
}
