/* Runs on each CPU's clock event, and sends the stacks of the tasks in scope. */
#include "bpf/arch.h"
#include "bpf/scope.h"

const volatile bool want_kernel_stacks = true;
const volatile bool want_user_stacks = true;

__u64 samples_taken = 0;

struct sample_buffer {
	struct sample_event event;
	__u64 addresses[MAX_KERNEL_FRAMES + MAX_USER_FRAMES];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sample_buffer);
} profile_buffer SEC(".maps");

/* During exec the registers are the old program's, while the memory may be the new one's. */
static __always_inline bool has_user_stack(struct task_struct *task)
{
	return task->mm && !(task->flags & PF_IO_WORKER) &&
	       !BPF_CORE_READ_BITFIELD_PROBED(task, in_execve);
}

static __always_inline __u64 frames_in(long bytes)
{
	return bytes > 0 ? bytes / sizeof(__u64) : 0;
}

SEC("perf_event")
int profile_sample(void *context)
{
	struct task_struct *task = bpf_get_current_task_btf();

	if (!tracing || task->flags & PF_KTHREAD || !task->pid)
		return 0;

	__u32 target = scope_target(task), first = 0;
	struct sample_buffer *buffer = target ? bpf_map_lookup_elem(&profile_buffer, &first) : NULL;

	if (!buffer)
		return 0;

	struct sample_event *event = &buffer->event;
	__u64 kernel_frames = 0, user_frames = 0;

	if (want_kernel_stacks)
		kernel_frames = frames_in(bpf_get_stack(context, buffer->addresses,
							MAX_KERNEL_FRAMES * sizeof(__u64), 0));
	if (kernel_frames > MAX_KERNEL_FRAMES)
		return 0;
	event->flags = has_user_stack(task) ? 0 : SAMPLE_HAS_NO_USER_STACK;
	if (want_user_stacks && !event->flags)
		user_frames =
			frames_in(bpf_get_stack(context, buffer->addresses + kernel_frames,
						MAX_USER_FRAMES * sizeof(__u64), BPF_F_USER_STACK));
	if (user_frames > MAX_USER_FRAMES)
		return 0;

	__sync_fetch_and_add(&samples_taken, 1);
	event->header = (struct event){ .type = EVENT_SAMPLE, .time_ns = bpf_ktime_get_ns() };
	identify_thread(&event->thread, task, target);
	event->kernel_frames = kernel_frames;
	event->user_frames = user_frames;
	ring_send(&event->header, sizeof(*event) + (kernel_frames + user_frames) * sizeof(__u64),
		  false);
	return 0;
}
