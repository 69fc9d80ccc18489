/*
 * Blocked time, summed by stack. Each distinct stack is sent once, with the 64-bit hash that is
 * its id; after that only sums are, at each flush.
 */
#pragma once

#include "bpf/lock_waiter.h"
#include "bpf/stack_copy.h"
#include "bpf/wait_call.h"

#define FIRST_STACK_ID (1ULL << 63)

struct stored_waits {
	struct wait_sum sum;
	/* A thread has begun to wait here since the last flush, or still does. */
	__u32 is_in_use;
	__u32 flushed_in_round;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u64);
	__type(value, struct stored_waits);
} wait_sums SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 2); /* for the scheduler, and for the iterator that it may interrupt */
	__type(key, __u32);
	__type(value, struct stack_buffer);
} wait_buffers SEC(".maps");

static __always_inline long mix_address(__u32 index, struct stack_buffer **buffer)
{
	__u64 at = index;

	barrier_var(at);
	if (at < MAX_KERNEL_FRAMES + MAX_USER_FRAMES)
		(*buffer)->event.wait.id = mix((*buffer)->event.wait.id, (*buffer)->addresses[at]);
	return 0;
}

static long mix_user_address(__u32 index, struct stack_buffer **buffer)
{
	return mix_address((*buffer)->event.kernel_frames + index, buffer);
}

/* A stack that user space has to walk cannot be compared here, so it is like no other. */
static __always_inline __u64 unique_id(struct task_struct *task, __u64 now_ns)
{
	return mix(mix(0, task->pid), now_ns) | FIRST_STACK_ID;
}

/* Of the addresses and the script's frames. It uses the event's id to do so. */
static __always_inline __u64 hash_frames(struct stack_buffer *buffer)
{
	struct stack_event *event = &buffer->event;

	event->wait.id = event->script_hash;
	bpf_loop(event->kernel_frames + event->user_frames, mix_address, &buffer, 0);
	return event->wait.id;
}

static __always_inline __u64 hash_user_frames(struct stack_buffer *buffer)
{
	buffer->event.wait.id = buffer->event.script_hash;
	bpf_loop(buffer->event.user_frames, mix_user_address, &buffer, 0);
	return buffer->event.wait.id;
}

static __always_inline __u64 mix_comm(__u64 hash, struct task_struct *task)
{
	__u64 comm[2];

	bpf_probe_read_kernel(comm, sizeof(comm), task->comm);
	return mix(mix(hash, comm[0]), comm[1]);
}

static __always_inline __u64 id_of(const struct stack_event *event, __u64 place,
				   struct task_struct *task, __u32 target)
{
	__u64 hash = mix(mix(mix(place, event->ranges_hash), task->group_leader->start_time),
			 task->self_exec_id);

	hash = mix(mix(mix_comm(hash, task), task->tgid), split_id_of(task));
	return mix(hash, (__u64)target << 32 | event->wait.facts << 8 | event->end) |
	       FIRST_STACK_ID;
}

static __always_inline struct stored_waits *find_or_add_sum(__u64 id)
{
	struct stored_waits *stored = bpf_map_lookup_elem(&wait_sums, &id);

	if (stored)
		return stored;
	bpf_map_update_elem(&wait_sums, &id, &(struct stored_waits){ .is_in_use = true },
			    BPF_NOEXIST);
	return bpf_map_lookup_elem(&wait_sums, &id);
}

static __always_inline void note_waiter(struct stack_event *event, struct task_struct *task)
{
	event->wait.thread_pointer = thread_pointer(task);
	event->wait.switches = task->nvcsw;
}

/* Takes the stack of the current task, which is about to block. Returns its id. */
static __always_inline __u64 wait_begin(void *context, struct task_struct *task,
					unsigned int task_state, __u32 target, __u64 now_ns,
					struct wait_call *call)
{
	struct stack_buffer *buffer = bpf_map_lookup_elem(&wait_buffers, &(__u32){ 0 });

	if (!buffer)
		return target;

	struct stack_event *event = &buffer->event;

	*event = (struct stack_event){ .header = { .type = EVENT_WAIT_STACK, .time_ns = now_ns },
				       .thread.target = target,
				       .end = WALK_WHOLE,
				       .wait.facts = facts_of(task, task_state, true, call) };
	add_kernel_stack(buffer, context);
	if (has_user_stack(task))
		walk_user_stack(buffer, task, context, SCRIPT_CALLER_WAIT);

	call->place = event->end == WALK_COPIED ? 0 : hash_frames(buffer);

	__u64 id = event->end == WALK_COPIED ? unique_id(task, now_ns)
					     : id_of(event, call->place, task, target);
	struct stored_waits *stored = bpf_map_lookup_elem(&wait_sums, &id);

	if (stored) {
		if (!stored->is_in_use)
			stored->is_in_use = true;
		return id;
	}
	event->wait.id = id;
	note_waiter(event, task);
	identify_even_exiting(&event->thread, task, target);
	/* If the stack is lost, the time still counts. */
	if (!send_stack(buffer, task, context, SCRIPT_CALLER_WAIT))
		return target;
	find_or_add_sum(id);
	return id;
}

/* Writes a struct sleeper for a task that is not the current one. Returns its id. */
static __always_inline __u64 wait_describe_sleeper(struct seq_file *output,
						   struct task_struct *task,
						   unsigned int task_state, __u32 target,
						   struct wait_call *call)
{
	struct stack_buffer *buffer = bpf_map_lookup_elem(&wait_buffers, &(__u32){ 1 });
	__u64 top = 0;

	if (!buffer)
		return target;
	begin_stack(buffer, EVENT_WAIT_STACK, task, target);
	buffer->event.wait.id = unique_id(task, buffer->event.header.time_ns);
	buffer->event.wait.facts = facts_of(task, task_state, false, call);
	call->place = 0;
	buffer->event.process = process_key_of(task);
	note_waiter(&buffer->event, task);

	long size = bpf_get_task_stack(task, buffer->addresses, MAX_KERNEL_FRAMES * WORD_SIZE, 0);

	buffer->event.kernel_frames = size > 0 ? (__u64)size / WORD_SIZE : 0;
	if (settings.wants_wait_facts && size > 0 &&
	    wait_is_on_kernel_lock(address_of(task), buffer->addresses[0]))
		buffer->event.wait.facts |= WAIT_ON_KERNEL_LOCK;
	if (has_user_stack(task)) {
		start_walk(buffer, task);
		buffer->cursor.next_code = 0;
		buffer->event.end = runs_32_bit_code(task) ? WALK_32_BIT : WALK_COPIED;
		top = stack_top(task, &buffer->cursor) ?: 1;
	}
	/* If the output is full, the kernel runs the program again for this task. */
	if (bpf_seq_write(output, &top, sizeof(top)) ||
	    bpf_seq_write(output, buffer, sizeof(struct sleeper) - sizeof(top)))
		return 0;
	/* Not at its wake-up: one interrupt may wake more threads than the kernel has entries
	 * ready. */
	find_or_add_sum(buffer->event.wait.id);
	return buffer->event.wait.id;
}

static __always_inline void wait_add(__u64 id, __u64 duration_ns, bool has_ended, bool is_open)
{
	struct stored_waits *stored = find_or_add_sum(id);

	if (!stored) {
		if (has_ended || is_open)
			count_loss(LOSS_MAP_FULL);
		return;
	}
	__sync_fetch_and_add(&stored->sum.total_ns, duration_ns);
	if (has_ended)
		__sync_fetch_and_add(&stored->sum.ended, 1);
	else
		stored->is_in_use = true;
	if (is_open)
		__sync_fetch_and_add(&stored->sum.open, 1);
}

/* An entry that nothing has used for a round goes, and its stack is sent again if it comes back. */
static long flush_waits(void *map, __u64 *id, struct stored_waits *stored, __u32 *is_unfinished)
{
	if (stored->flushed_in_round == (__u32)live.flush_round)
		return 0;
	if (!stored->is_in_use && !stored->sum.total_ns && !stored->sum.ended) {
		bpf_map_delete_elem(map, id);
		return 0;
	}

	struct waits_event *event = bpf_ringbuf_reserve(&ring, sizeof(*event), 0);

	if (!event) {
		*is_unfinished = true;
		return 1;
	}
	event->header = (struct event){ EVENT_WAITS, sizeof(*event), bpf_ktime_get_ns() };
	event->id = *id;
	event->sum.ended = __sync_lock_test_and_set(&stored->sum.ended, 0);
	event->sum.open = __sync_lock_test_and_set(&stored->sum.open, 0);
	event->sum.total_ns = __sync_lock_test_and_set(&stored->sum.total_ns, 0);
	bpf_ringbuf_submit(event, BPF_RB_NO_WAKEUP);
	stored->is_in_use = false;
	stored->flushed_in_round = live.flush_round;
	return 0;
}

/* Run by the tracer, again and again while it returns true. */
SEC("raw_tp")
int wait_flush(void *context)
{
	__u32 is_unfinished = false;

	bpf_for_each_map_elem(&wait_sums, flush_waits, &is_unfinished, 0);
	return is_unfinished;
}
