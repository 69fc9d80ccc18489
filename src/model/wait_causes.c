#include "model/wait_causes.h"

/* How far out a lock's name can be from the futex call. Beyond are the program's own functions. */
#define LIBRARY_DEPTH 12

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* Parts of names, since kernels and libraries add prefixes and suffixes from version to version. */
static bool passes(const struct code *code, const struct stack_count *stack, enum frame_kind kind,
		   const char *const *words)
{
	size_t looked_at = 0;

	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind != kind)
			continue;
		if (kind == FRAME_USER && ++looked_at > LIBRARY_DEPTH)
			break;
		for (const char *const *word = words; frame->name && *word; word++)
			if (strstr(frame->name, *word))
				return true;
	}
	return false;
}

bool is_reclaiming(const struct code *code, const struct stack_count *stack)
{
	return passes(code, stack, FRAME_KERNEL,
		      WORDS("try_to_free_", "shrink_node", "reclaim_throttle", "_over_high",
			    "mem_cgroup_oom", "_direct_compact", "do_swap_page",
			    "do_sync_mmap_readahead"));
}

bool is_event_loop(const struct code *code, const struct stack_count *stack)
{
	return passes(code, stack, FRAME_KERNEL,
		      WORDS("epoll_wait", "epoll_pwait", "ep_poll", "io_uring_enter"));
}

static enum part futex_cause(const struct code *code, const struct stack_count *stack)
{
	/* Locks first: a runtime often builds its own from condition variables. */
	if (stack->facts & WAIT_FUTEX_PRIORITY_LOCK ||
	    passes(code, stack, FRAME_USER,
		   WORDS("pthread_mutex_", "lll_lock_wait", "pthread_rwlock_", "_contended",
			 "Mutex::Lock", "RawMutex::lock", "ObjectMonitor::enter",
			 "ObjectMonitor::EnterI", "runtime.lock2", "take_gil",
			 "PyEval_RestoreThread")))
		return PART_LOCK;
	/* Java's locks and its queues both park; Python's are both semaphores. */
	if (passes(code, stack, FRAME_USER,
		   WORDS("Parker::park(bool", "Unsafe_Park", "sem_wait", "sem_timedwait",
			 "sem_clockwait", "barrier_wait")))
		return PART_UNCLEAR;
	if (passes(code, stack, FRAME_USER,
		   WORDS("pthread_cond_", "pthread_join", "clockjoin", "Condvar", "thread::park",
			 "runtime.notesleep", "runtime.notetsleep")))
		return PART_IDLE;
	/* glibc's mutex, with no names. musl's condition variable looks the same, but is never
	 * whole. */
	if (stack->complete && stack->facts & WAIT_FUTEX_PLAIN &&
	    stack->facts & WAIT_FUTEX_WORD_IS_2)
		return PART_LOCK;
	return PART_UNCLEAR;
}

enum part wait_cause(const struct code *code, const struct stack_count *stack)
{
	bool is_uninterruptible = stack->facts & WAIT_UNINTERRUPTIBLE;

	if (is_reclaiming(code, stack) ||
	    (is_uninterruptible && passes(code, stack, FRAME_KERNEL, WORDS("handle_mm_fault")) &&
	     !passes(code, stack, FRAME_KERNEL, WORDS("balance_dirty_pages", "page_mkwrite"))))
		return PART_MEMORY;
	if (stack->facts & WAIT_IN_FUTEX && !is_uninterruptible)
		return futex_cause(code, stack);
	if (is_event_loop(code, stack) && !is_uninterruptible)
		return PART_IDLE;
	if (passes(code, stack, FRAME_KERNEL,
		   WORDS("sk_stream_wait_", "sock_alloc_send_pskb", "inet_stream_connect",
			 "unix_wait_for_peer", "pipe_write", "rpc_wait_bit")) ||
	    stack->facts & WAIT_ON_CLIENT_SOCKET)
		return PART_NETWORK;
	if (stack->facts & WAIT_FOR_IO)
		return PART_DISK;
	if (passes(code, stack, FRAME_KERNEL,
		   WORDS("sys_flock", "fcntl_setlk", "lock_inode_wait", "rwsem_down_",
			 "mutex_lock")))
		return PART_LOCK;
	if (passes(code, stack, FRAME_KERNEL,
		   WORDS("fsync", "sys_sync", "sys_fdatasync", "sys_msync", "balance_dirty_pages",
			 "jbd2_", "xlog_", "btrfs_", "submit_bio", "percpu_rwsem_wait",
			 "request_wait_answer")))
		return PART_DISK;
	/* Waiting for a child, or stopped or frozen by somebody. */
	if (passes(code, stack, FRAME_KERNEL, WORDS("kernel_clone", "get_signal")))
		return PART_IDLE;
	return is_uninterruptible || !stack->depth ||
			       passes(code, stack, FRAME_KERNEL, WORDS("semtimedop", "sys_semop"))
		       ? PART_UNCLEAR
		       : PART_IDLE;
}
