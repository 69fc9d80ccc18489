#include "diagnosis/wait_causes.h"

#include "diagnosis/frame_names.h"

/* How far out a lock's name can be from the futex call. Beyond are the program's own functions. */
#define LIBRARY_DEPTH 12

/* The functions of one kind of futex wait, by who owns them. */
struct library_functions {
	/* The C library is the file that makes the call, which in a static program is its own. */
	const char *const *of_libc;
	const char *const *of_jvm;
	/* These are linked into programs, and their names say whose they are. */
	const char *const *qualified;
};

static bool in_library(const struct code *code, const struct stack_count *stack,
		       const struct library_functions *functions)
{
	const struct frame *caller = NULL;

	for (size_t i = stack->depth, looked_at = 0; i-- > 0 && looked_at < LIBRARY_DEPTH;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind != FRAME_USER)
			continue;
		looked_at++;
		caller = caller ?: frame;
		if ((frame->file == caller->file &&
		     is_c_function(frame->name, functions->of_libc)) ||
		    (is_one_of(frame->name, functions->of_jvm) &&
		     is_from(code, frame, "libjvm.so*")) ||
		    is_one_of(frame->name, functions->qualified))
			return true;
	}
	return false;
}

static const struct library_functions locks = {
	.of_libc = NAMES("pthread_mutex_lock", "pthread_mutex_lock_full", "pthread_mutex_cond_lock",
			 "pthread_mutex_cond_lock_full", "pthread_mutex_timedlock*",
			 "pthread_mutex_clocklock*", "lll_lock_wait", "lll_lock_wait_private",
			 "pthread_rwlock_rdlock*", "pthread_rwlock_wrlock*",
			 "pthread_rwlock_timed??lock*", "pthread_rwlock_clock??lock*"),
	.of_jvm = NAMES("ObjectMonitor::enter*", "ObjectMonitor::EnterI", "ObjectMonitor::ReenterI",
			"ObjectMonitor::reenter_internal"),
	.qualified = NAMES("runtime.lock2", "std::sys::*::*_contended",
			   "<std::sys::*>::*_contended", "parking_lot::raw_*::lock_*slow",
			   "<parking_lot::raw_*>::lock_*slow", "absl::*Mutex::Lock*"),
};

/* Java's locks and its queues both park; Python's are both semaphores. */
static const struct library_functions locks_or_queues = {
	.of_libc = NAMES("sem_wait", "sem_timedwait", "sem_clockwait", "new_sem_wait*",
			 "pthread_barrier_wait"),
	.of_jvm = NAMES("Parker::park", "Unsafe_Park"),
	.qualified = NAMES(NULL),
};

static const struct library_functions waits_for_work = {
	.of_libc = NAMES("pthread_cond_wait*", "pthread_cond_timedwait*", "pthread_cond_clockwait*",
			 "pthread_join", "pthread_timedjoin_*", "pthread_clockjoin_*"),
	.of_jvm = NAMES(NULL),
	.qualified = NAMES("runtime.notesleep", "runtime.notetsleep*", "std::*::Condvar::wait*",
			   "<std::*::Condvar>::wait*", "parking_lot::condvar::Condvar::wait*",
			   "<parking_lot::condvar::Condvar>::wait*", "std::thread::park*",
			   "std::thread::functions::park*", "std::thread::*Thread::park*"),
};

bool is_reclaiming(const struct code *code, const struct stack_count *stack)
{
	return in_kernel(code, stack,
			 NAMES("try_to_free_pages", "try_to_free_mem_cgroup_pages", "shrink_node",
			       "reclaim_throttle", "mem_cgroup_handle_over_high", "mem_cgroup_oom*",
			       "alloc_pages_direct_compact", "do_swap_page",
			       "do_sync_mmap_readahead"));
}

bool is_event_loop(const struct code *code, const struct stack_count *stack)
{
	return in_kernel(
		code, stack,
		NAMES("do_epoll_wait", "*sys_epoll_*wait*", "ep_poll", "*sys_io_uring_enter"));
}

bool is_polling(const struct code *code, const struct stack_count *stack)
{
	return is_event_loop(code, stack) ||
	       in_kernel(code, stack,
			 NAMES("do_sys_poll", "*sys_poll", "*sys_ppoll", "core_sys_select",
			       "*sys_select", "*sys_pselect6"));
}

/* CPython's other locks are semaphores, so its only condition variables are that lock's. */
bool waits_for_interpreter_lock(const struct code *code, const struct stack_count *stack)
{
	bool is_in_condition = false;

	for (size_t i = stack->depth, looked_at = 0;
	     stack->facts & WAIT_IN_FUTEX && i-- > 0 && looked_at < LIBRARY_DEPTH;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind != FRAME_USER)
			continue;
		looked_at++;
		if (is_one_of(frame->name, NAMES("PyEval_RestoreThread")) ||
		    (((is_in_condition && frame_is_of_interpreter(frame)) ||
		      is_c_function(frame->name, NAMES("take_gil"))) &&
		     is_from(code, frame, "*python*")))
			return true;
		is_in_condition = is_c_function(frame->name, NAMES("pthread_cond_*wait*"));
	}
	return false;
}

bool waits_for_interpreter_to_read(const struct code *code, const struct stack_count *stack)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->role == FRAME_IS_SCRIPT)
			return is_one_of(frame_level(frame, 0).path,
					 NAMES("*/selectors.py", "*/asyncio/selector_events.py")) &&
			       waits_for_interpreter_lock(code, stack);
	}
	return false;
}

bool is_sleeping(const struct code *code, const struct stack_count *stack)
{
	return in_kernel(code, stack, NAMES("*nanosleep", "common_nsleep*")) ||
	       in_program(code, stack,
			  NAMES("*nanosleep*", "pg_usleep", "time_sleep", "*Thread.sleep*",
				"JVM_Sleep*"));
}

bool waits_for_clients(const struct code *code, const struct stack_count *stack)
{
	return !(stack->facts & WAIT_ON_CLIENT_SOCKET) && !is_sleeping(code, stack) &&
	       (stack->facts & WAIT_ON_SERVER_SOCKET || is_polling(code, stack) ||
		in_kernel(code, stack, NAMES("*sys_accept*", "do_accept")));
}

static enum part futex_cause(const struct code *code, const struct stack_count *stack)
{
	/* Locks first: a runtime often builds its own from condition variables. */
	if (stack->facts & WAIT_FUTEX_PRIORITY_LOCK || in_library(code, stack, &locks) ||
	    waits_for_interpreter_lock(code, stack) ||
	    in_program(code, stack,
		       NAMES("*ReentrantLock.lock*", "*ReentrantReadWriteLock$*Lock.lock*",
			     "*StampedLock.*Lock*")))
		return PART_LOCK;
	if (in_library(code, stack, &locks_or_queues))
		return PART_UNCLEAR;
	if (in_library(code, stack, &waits_for_work))
		return PART_IDLE;
	/* A mutex with no names. In the first release, musl's condition variable had the same
	 * facts, but was never whole. */
	if (stack->complete && stack->facts & WAIT_FUTEX_PLAIN &&
	    stack->facts & WAIT_FUTEX_CONTENDED)
		return PART_LOCK;
	return PART_UNCLEAR;
}

enum part wait_cause(const struct code *code, const struct stack_count *stack)
{
	bool is_uninterruptible = stack->facts & WAIT_UNINTERRUPTIBLE;

	/* Whatever call it is in, it does not wait for that now. */
	if (stack->facts & (WAIT_FROZEN | WAIT_STOPPED))
		return PART_IDLE;
	if (is_reclaiming(code, stack) ||
	    (is_uninterruptible && in_kernel(code, stack, NAMES("handle_mm_fault")) &&
	     !in_kernel(code, stack, NAMES("balance_dirty_pages*", "*_page_mkwrite"))))
		return PART_MEMORY;
	if (stack->facts & WAIT_IN_FUTEX && !is_uninterruptible)
		return futex_cause(code, stack);
	if (is_event_loop(code, stack) && !is_uninterruptible)
		return PART_IDLE;
	if (in_kernel(code, stack,
		      NAMES("sk_stream_wait_*", "sock_alloc_send_pskb", "inet_stream_connect",
			    "unix_wait_for_peer", "pipe_write", "*_pipe_write", "rpc_wait_bit*")) ||
	    stack->facts & (WAIT_ON_CLIENT_SOCKET | WAIT_ON_OUTPUT))
		return PART_NETWORK;
	if (stack->facts & WAIT_FOR_IO)
		return PART_DISK;
	/* System V's queues keep their waiters as locks do. */
	if ((stack->facts & WAIT_ON_KERNEL_LOCK &&
	     !in_kernel(code, stack, NAMES("*semtimedop", "*sys_semop", "*msgrcv", "*msgsnd"))) ||
	    in_kernel(code, stack,
		      NAMES("*sys_flock", "fcntl_setlk*", "*_lock_inode_wait", "rwsem_down_*",
			    "mutex_lock*", "rt_mutex_*lock*", "down_common")))
		return PART_LOCK;
	if (in_kernel(code, stack,
		      NAMES("*fsync*", "*sys_sync*", "*sys_fdatasync", "*sys_msync",
			    "balance_dirty_pages*", "jbd2_*", "xlog_*", "btrfs_*", "submit_bio*",
			    "percpu_rwsem_wait", "request_wait_answer")))
		return PART_DISK;
	/* Waiting for a child, or held by a debugger. */
	if (in_kernel(code, stack, NAMES("kernel_clone", "get_signal")))
		return PART_IDLE;
	return is_uninterruptible || !stack->depth ||
			       in_kernel(code, stack, NAMES("*semtimedop", "*sys_semop"))
		       ? PART_UNCLEAR
		       : PART_IDLE;
}
