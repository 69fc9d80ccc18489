/*
 * Blocked time, summed by stack. Each distinct stack is sent once, with the 64-bit hash that is
 * its id; after that only sums are, at each flush.
 */
#pragma once

#include "bpf/lock_waiter.h"
#include "bpf/net_serving.h"
#include "bpf/sched_types.h"
#include "bpf/stack_copy.h"
#include "vmlinux/net.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_LOCK_PI2 13
#define FUTEX_WAITERS 0x80000000U
#define MAX_WAITER_FRAMES_SIZE 256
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
	__uint(max_entries, 2); /* for the switch, and for the iterator that it may interrupt */
	__type(key, __u32);
	__type(value, struct stack_buffer);
} wait_buffers SEC(".maps");

static __always_inline bool is_on_disk(unsigned int state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

static __always_inline __u32 socket_facts(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file;

	if (descriptor >= BPF_CORE_READ(table, max_fds))
		return 0;
	bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return 0;

	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);

	/* An accepted socket inherits its listener's backlog, or on a Unix socket its address. */
	if (BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX)
		return BPF_CORE_READ(sock, sk_max_ack_backlog) ||
				       BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_CLOSE
			       ? WAIT_ON_SERVER_SOCKET
			       : WAIT_ON_CLIENT_SOCKET;
	if (!bpf_core_type_exists(struct unix_sock))
		return 0;

	struct unix_sock *peer = (void *)BPF_CORE_READ((struct unix_sock *)sock, peer);

	/* The two ends of a socketpair() are neither. */
	return BPF_CORE_READ((struct unix_sock *)sock, addr) ? WAIT_ON_SERVER_SOCKET
	       : BPF_CORE_READ(peer, addr)		     ? WAIT_ON_CLIENT_SOCKET
							     : 0;
}

/*
 * glibc's word is then 2. So is that of musl's condition variable, which is in the waiter's frame.
 * musl's mutex has the top bit and an owner or a mark, which its semaphore lacks.
 */
static __always_inline bool is_contended_mutex(struct task_struct *task, const __u64 *arguments)
{
	__u32 word = arguments[2];

	return word == 2 ? arguments[0] - user_registers(task)->sp > MAX_WAITER_FRAMES_SIZE
			 : word > FUTEX_WAITERS && word != ~0U;
}

/* Out of line, since the other calls of the switch need most of its 512 bytes of stack. */
static __noinline __u32 call_facts(struct task_struct *task, bool is_current)
{
	__u64 number = (__u32)call_number(user_registers(task)), arguments[3];
	__u32 descriptor, command;

	barrier_var(number);
	if (number >= MAX_SHAPED_CALL || call_abi(task) != ABI_NATIVE)
		return 0;
	read_arguments(task, arguments);
	descriptor = arguments[0];
	switch (settings.call_shapes[number]) {
	case SHAPE_FUTEX:
		command = arguments[1] & FUTEX_COMMAND_MASK;
		return WAIT_IN_FUTEX | (command == FUTEX_WAIT ? WAIT_FUTEX_PLAIN : 0) |
		       (is_contended_mutex(task, arguments) ? WAIT_FUTEX_CONTENDED : 0) |
		       (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2
				? WAIT_FUTEX_PRIORITY_LOCK
				: 0);
	case SHAPE_POLL:
		if (!is_current || (__u32)arguments[1] != 1 ||
		    bpf_probe_read_user(&descriptor, sizeof(descriptor), (void *)arguments[0]))
			return 0;
		break;
	case SHAPE_DESCRIPTOR:
		break;
	default:
		return 0;
	}
	return socket_facts(task, descriptor);
}

static __always_inline __u32 facts_of(struct task_struct *task, unsigned int task_state,
				      bool is_current)
{
	__u32 facts = is_on_disk(task_state) ? WAIT_UNINTERRUPTIBLE : 0;

	if (!settings.wants_wait_facts)
		return facts;
	/* The freezer of cgroup v2 has a mark of its own, which it also gives to a stopped task. */
	if (task_state & TASK_STOPPED)
		facts |= WAIT_STOPPED;
	else if (task_state & TASK_FROZEN ||
		 (!(task_state & TASK_TRACED) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen)))
		facts |= WAIT_FROZEN;
	return facts | (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? WAIT_FOR_IO : 0) |
	       (net_is_serving(task->pid) ? WAIT_SERVING : 0) | call_facts(task, is_current);
}

static long mix_address(__u32 index, struct stack_buffer **buffer)
{
	__u64 at = index;

	barrier_var(at);
	if (at < MAX_KERNEL_FRAMES + MAX_USER_FRAMES)
		(*buffer)->event.wait.id = mix((*buffer)->event.wait.id, (*buffer)->addresses[at]);
	return 0;
}

/* A stack that user space has to walk cannot be compared here, so it is like no other. */
static __always_inline __u64 unique_id(struct task_struct *task, __u64 now_ns)
{
	return mix(mix(0, task->pid), now_ns) | FIRST_STACK_ID;
}

static __always_inline __u64 id_of(struct stack_buffer *buffer, struct task_struct *task,
				   __u32 target)
{
	struct stack_event *event = &buffer->event;
	__u64 comm[2], hash = mix(mix(event->ranges_hash, task->group_leader->start_time),
				  task->self_exec_id);

	bpf_probe_read_kernel(comm, sizeof(comm), task->comm);
	hash = mix(mix(mix(mix(hash, comm[0]), comm[1]), task->tgid), split_id_of(task));
	hash = mix(hash, event->script_hash);
	event->wait.id = mix(hash, (__u64)target << 32 | event->wait.facts << 8 | event->end);
	bpf_loop(event->kernel_frames + event->user_frames, mix_address, &buffer, 0);
	return event->wait.id | FIRST_STACK_ID;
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
					unsigned int task_state, __u32 target, __u64 now_ns)
{
	struct stack_buffer *buffer = bpf_map_lookup_elem(&wait_buffers, &(__u32){ 0 });

	if (!buffer)
		return target;

	struct stack_event *event = &buffer->event;

	*event = (struct stack_event){ .header = { .type = EVENT_WAIT_STACK, .time_ns = now_ns },
				       .thread.target = target,
				       .end = WALK_WHOLE,
				       .wait.facts = facts_of(task, task_state, true) };
	add_kernel_stack(buffer, context);
	if (has_user_stack(task))
		walk_user_stack(buffer, task, context, SCRIPT_CALLER_WAIT);

	__u64 id =
		event->end == WALK_COPIED ? unique_id(task, now_ns) : id_of(buffer, task, target);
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
						   unsigned int task_state, __u32 target)
{
	struct stack_buffer *buffer = bpf_map_lookup_elem(&wait_buffers, &(__u32){ 1 });
	__u64 top = 0;

	if (!buffer)
		return target;
	begin_stack(buffer, EVENT_WAIT_STACK, task, target);
	buffer->event.wait.id = unique_id(task, buffer->event.header.time_ns);
	buffer->event.wait.facts = facts_of(task, task_state, false);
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
