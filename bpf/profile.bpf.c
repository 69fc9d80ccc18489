/* Runs on each CPU's clock event, and sends the stacks of the tasks in scope. */
#include "bpf/scope.h"
#include "bpf/stack_copy.h"

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct stack_buffer);
} profile_buffer SEC(".maps");

/* Beyond the table, where no descriptor has ever been, the call can only fail. */
static __always_inline bool closes_bad_descriptor(struct task_struct *task)
{
	__u64 number = (__u32)call_number(user_registers(task)), arguments[3];

	barrier_var(number);
	if (number >= MAX_SHAPED_CALL || settings.call_shapes[number] != SHAPE_CLOSE ||
	    call_abi(task) != ABI_NATIVE || !has_user_stack(task))
		return false;
	read_arguments(task, arguments);
	return (__s32)arguments[0] >= (__s32)BPF_CORE_READ(task, files, fdt, max_fds);
}

SEC("perf_event")
int profile_sample(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!live.tracing || !task->pid)
		return 0;

	__u32 target = scope_target(task), first = 0;
	struct stack_buffer *buffer = target ? bpf_map_lookup_elem(&profile_buffer, &first) : NULL;

	/* A kernel thread may sit in a container's cgroup, or share its namespaces. */
	if (!buffer || (task->flags & PF_KTHREAD && target != settings.host_target))
		return 0;
	__sync_fetch_and_add(&live.samples_taken, 1);
	begin_stack(buffer, EVENT_SAMPLE, task, target);
	if (settings.wants_wait_facts && closes_bad_descriptor(task))
		buffer->event.sample.bad_close_limit = task->signal->rlim[RLIMIT_NOFILE].rlim_cur;
	if (settings.want_kernel_stacks)
		add_kernel_stack(buffer, context);
	if (settings.want_user_stacks && has_user_stack(task))
		walk_user_stack(buffer, task, context, SCRIPT_CALLER_SAMPLE);
	send_stack(buffer, task, context, SCRIPT_CALLER_SAMPLE);
	return 0;
}
