/* Who ends each wait. sched_waking runs in the waker, which sched_wakeup need not. */
#pragma once

#include "bpf/thread_state.h"

/* What `why` follows. The others are waits for work, for a peer or for time. */
static __always_inline bool may_be_held_up(const struct wait_call *call)
{
	return call->facts & (WAIT_IN_FUTEX | WAIT_ON_OUTPUT | WAIT_ON_FILE_LOCK |
			      WAIT_UNINTERRUPTIBLE) ||
	       (call->facts & (WAIT_SERVING | WAIT_ON_CLIENT_SOCKET | WAIT_ON_SERVER_SOCKET)) ==
		       WAIT_SERVING;
}

/* An interrupt has a stack of its own, unless it comes from user mode, and then there is no call.
 */
static __always_inline bool is_on_own_stack(void *context, struct task_struct *current)
{
	__u64 bottom = (__u64)BPF_CORE_READ(current, stack);

	return address_of(context) - bottom < address_of(user_registers(current)) - bottom;
}

static __always_inline enum wake_context context_of(void *context, struct task_struct *waker)
{
	if (!waker->pid || !is_on_own_stack(context, waker))
		return WAKE_IN_INTERRUPT;
	if (waker->flags & PF_KTHREAD)
		return WAKE_BY_KERNEL_THREAD;
	return call_number(user_registers(waker)) >= 0 ? WAKE_IN_CALL : WAKE_OUTSIDE_CALL;
}

static __always_inline void add_waker_kernel_stack(struct stack_buffer *buffer, void *context)
{
	bpf_get_stack(context, buffer->addresses, WAKER_KERNEL_FRAMES * WORD_SIZE, 0);
}

/* Returns a hash of it. The kernel's frames cost most, so a thread's wait until the link is new. */
static __always_inline __u64 take_waker_stack(struct stack_buffer *buffer, void *context,
					      struct task_struct *waker, __u32 tag)
{
	struct stack_event *event = &buffer->event;

	if (event->wait.facts == WAKE_BY_OUTSIDER)
		return mix_comm(0, waker);
	event->kernel_frames = WAKER_KERNEL_FRAMES;
	if (event->wait.facts != WAKE_IN_CALL) {
		add_waker_kernel_stack(buffer, context);
		return event->wait.facts == WAKE_IN_INTERRUPT
			       ? hash_frames(buffer)
			       : mix_comm(hash_frames(buffer), waker);
	}
	/* The stack of a thread that exits is still its own when it wakes whoever joins it. */
	if (has_user_registers(waker))
		walk_user_stack(buffer, waker, context, SCRIPT_CALLER_WAKE);
	return event->end == WALK_COPIED ? unique_id(waker, event->header.time_ns)
					 : id_of(event, hash_user_frames(buffer), waker, tag);
}

struct new_link {
	struct stored_link link;
	struct holding holding;
};

/* It is too large for the stack, beside a walk. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct new_link);
} wake_new_link SEC(".maps");

static __always_inline void describe_link(struct new_link *new, struct thread_state *waiter,
					  struct task_struct *waker, __u32 tag,
					  enum wake_context where, __u64 now_ns)
{
	struct thread_state *state = where == WAKE_IN_CALL ? state_of(waker, NO_TARGET) : NULL;

	*new = (struct new_link){ .link.ends = { .waiter_id = waiter->stack_id, .tag = tag } };
	if (tag != waiter->target && where != WAKE_IN_INTERRUPT && where != WAKE_BY_KERNEL_THREAD)
		cgroup_in(waker->cgroups, 0, &new->link.ends.cgroup);
	if (!settings.wants_wait_facts || !state)
		return;
	wait_history_recall(&account_of(state)->history, &account_of(waiter)->call,
			    waiter->began_ns, now_ns + live.queue_clock_offset_ns, &new->holding);
	new->link.ends.meanwhile_id = new->holding.wait_id;
	new->link.ends.meanwhile_peer = new->holding.peer;
}

static __always_inline __u64 link_id_of(const struct link_ends *ends, __u64 waker_hash)
{
	__u64 hash = mix(mix(waker_hash, ends->waiter_id), ends->meanwhile_id);

	return mix(mix(hash, ends->meanwhile_peer), ends->cgroup) | FIRST_STACK_ID;
}

static __always_inline void note_waker(void *context, struct thread_state *waiter,
				       enum wake_context where)
{
	struct task_struct *waker = bpf_get_current_task_btf();
	struct stack_buffer *buffer = bpf_map_lookup_elem(&wait_buffers, &(__u32){ 0 });
	struct new_link *new = bpf_map_lookup_elem(&wake_new_link, &(__u32){ 0 });
	__u64 now_ns = bpf_ktime_get_ns();

	if (!buffer || !new ||
	    (settings.min_blocked_ns &&
	     now_ns + live.queue_clock_offset_ns < waiter->began_ns + settings.min_blocked_ns))
		return;

	struct stack_event *event = &buffer->event;
	__u32 tag = where == WAKE_IN_INTERRUPT ? NO_TARGET : target_of(waker);

	if (where == WAKE_IN_CALL && !tag)
		where = WAKE_BY_OUTSIDER;
	describe_link(new, waiter, waker, tag, where, now_ns);
	*event = (struct stack_event){ .header = { .type = EVENT_WAKER_STACK, .time_ns = now_ns },
				       .thread.target = tag,
				       .end = WALK_WHOLE,
				       .wait.facts = where };
	event->wait.id = link_id_of(&new->link.ends, take_waker_stack(buffer, context, waker, tag));

	struct stored_link *stored = bpf_map_lookup_elem(&wake_links, &event->wait.id);

	if (!stored) {
		if (event->wait.facts == WAKE_IN_CALL)
			add_waker_kernel_stack(buffer, context);
		identify_even_exiting(&event->thread, waker, tag ?: waiter->target);
		if (!send_stack(buffer, waker, context, SCRIPT_CALLER_WAKE))
			return;
		bpf_map_update_elem(&wake_links, &event->wait.id, &new->link, BPF_NOEXIST);
		stored = bpf_map_lookup_elem(&wake_links, &event->wait.id);
	}
	if (!stored) {
		count_loss(LOSS_MAP_FULL);
		return;
	}
	stored->is_in_use = true;
	account_of(waiter)->link_id = event->wait.id;
	if (!settings.wants_wait_facts)
		return;
	__sync_fetch_and_add(&stored->sum.held_ns, new->holding.held_ns);
	__sync_fetch_and_add(&stored->sum.meanwhile_ns, new->holding.wait_ns);
	__sync_fetch_and_add(&stored->sum.handoffs, new->holding.had_waited_for_it);
}

SEC("tp_btf/sched_waking")
int BPF_PROG(wake_note_waker, struct task_struct *task)
{
	struct thread_state *waiter = live.tracing ? state_of(task, NO_TARGET) : NULL;

	if (!waiter || waiter->phase != PHASE_BLOCKED || waiter->stack_id < FIRST_STACK_ID ||
	    (!settings.follows_all_wakers && !may_be_held_up(&account_of(waiter)->call)))
		return 0;

	enum wake_context where = context_of(ctx, bpf_get_current_task_btf());

	if (where == WAKE_IN_CALL || settings.follows_all_wakers)
		note_waker(ctx, waiter, where);
	return 0;
}
