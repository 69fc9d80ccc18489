/* What the state and the system call of a blocking thread say of its wait. */
#pragma once

#include <bpf/bpf_endian.h>

#include "bpf/arch.h"
#include "bpf/net_serving.h"
#include "bpf/sched_types.h"
#include "vmlinux/net.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_LOCK_PI2 13
#define FUTEX_WAITERS 0x80000000U
#define MAX_WAITER_FRAMES_SIZE 256

struct wait_call {
	__u32 facts;
	/* What it waits on, or 0: a hash of a futex's address, a peer_mark(), or a locked inode. */
	__u32 object;
	/* A hash of its stack, the same for every thread that waits there; 0 if it was copied. */
	__u64 place;
};

static __always_inline bool is_on_disk(unsigned int state)
{
	return (state & (TASK_UNINTERRUPTIBLE | TASK_NOLOAD)) == TASK_UNINTERRUPTIBLE;
}

static __always_inline struct file *file_at(struct task_struct *task, __u32 descriptor)
{
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);
	struct file *file = NULL;

	if (descriptor < BPF_CORE_READ(table, max_fds))
		bpf_probe_read_kernel(&file, sizeof(file), BPF_CORE_READ(table, fd) + descriptor);
	return file;
}

/* A runtime may write through a copy of the descriptor, or open it again. */
static __always_inline bool is_standard_output(struct task_struct *task, struct file *file)
{
	struct inode *inode = BPF_CORE_READ(file, f_inode);
	__u32 type = BPF_CORE_READ(inode, i_mode) & S_IFMT;

	if (type != S_IFIFO && type != S_IFSOCK && type != S_IFCHR)
		return false;
	file = file_at(task, 1);
	if (BPF_CORE_READ(file, f_inode) == inode)
		return true;
	file = file_at(task, 2);
	return BPF_CORE_READ(file, f_inode) == inode;
}

static __always_inline __u32 peer_of(struct sock *sock)
{
	struct sock_common *common = &sock->__sk_common;
	__u8 address[4];

	if (bpf_core_field_exists(common->skc_v6_daddr) &&
	    BPF_CORE_READ(common, skc_family) == AF_INET6)
		bpf_probe_read_kernel(address, sizeof(address),
				      (void *)common + bpf_core_field_offset(common->skc_v6_daddr) +
					      12);
	else
		bpf_core_read(address, sizeof(address), &common->skc_daddr);
	return peer_mark(bpf_ntohs(BPF_CORE_READ(common, skc_dport)), address + 2);
}

static __always_inline __u32 socket_facts(struct file *file, struct wait_call *call)
{
	if ((BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT) != S_IFSOCK)
		return 0;

	struct socket *socket = BPF_CORE_READ(file, private_data);
	struct sock *sock = BPF_CORE_READ(socket, sk);

	/* An accepted socket inherits its listener's backlog, or on a Unix socket its address. */
	if (BPF_CORE_READ(sock, __sk_common.skc_family) != AF_UNIX) {
		call->object = peer_of(sock);
		return BPF_CORE_READ(sock, sk_max_ack_backlog) ||
				       BPF_CORE_READ(sock, __sk_common.skc_state) == TCP_CLOSE
			       ? WAIT_ON_SERVER_SOCKET
			       : WAIT_ON_CLIENT_SOCKET;
	}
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
static __noinline __u32 call_facts(struct task_struct *task, bool is_current,
				   struct wait_call *call)
{
	__u64 number = (__u32)call_number(user_registers(task)), arguments[3];
	__u32 descriptor, command;
	struct file *file;

	barrier_var(number);
	if (number >= MAX_SHAPED_CALL || call_abi(task) != ABI_NATIVE)
		return 0;
	read_arguments(task, arguments);
	descriptor = arguments[0];
	switch (settings.call_shapes[number]) {
	case SHAPE_FUTEX:
		command = arguments[1] & FUTEX_COMMAND_MASK;
		call->object = arguments[0] * SALT_STEP >> 32;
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
	case SHAPE_WRITE:
		return is_standard_output(task, file_at(task, descriptor)) ? WAIT_ON_OUTPUT : 0;
	case SHAPE_FILE_LOCK:
		file = file_at(task, descriptor);
		call->object = BPF_CORE_READ(file, f_inode, i_ino);
		return WAIT_ON_FILE_LOCK;
	default:
		return 0;
	}
	return socket_facts(file_at(task, descriptor), call);
}

static __always_inline __u32 facts_of(struct task_struct *task, unsigned int task_state,
				      bool is_current, struct wait_call *call)
{
	__u32 facts = is_on_disk(task_state) ? WAIT_UNINTERRUPTIBLE : 0;

	if (!settings.wants_wait_facts)
		return facts;
	call->object = 0;
	/* The freezer of cgroup v2 has a mark of its own, which it also gives to a stopped task. */
	if (task_state & TASK_STOPPED)
		facts |= WAIT_STOPPED;
	else if (task_state & TASK_FROZEN ||
		 (!(task_state & TASK_TRACED) && BPF_CORE_READ_BITFIELD_PROBED(task, frozen)))
		facts |= WAIT_FROZEN;
	return call->facts = facts |
			     (BPF_CORE_READ_BITFIELD_PROBED(task, in_iowait) ? WAIT_FOR_IO : 0) |
			     (net_is_serving(task->pid) ? WAIT_SERVING : 0) |
			     call_facts(task, is_current, call);
}
