/* The hooks of the gate, for both src/kernel/gate.bpf.c and src/kernel/gate.c. */
#pragma once

/* A hook serves the traces that ask for all of its kinds. */
enum gate_kinds {
	GATE_CALLS = 1 << 0,
	GATE_THREADS = 1 << 1,
	GATE_QUEUES = 1 << 2,
	GATE_WAKERS = 1 << 3,
	GATE_MESSAGES = 1 << 4,
	GATE_ARRIVALS = 1 << 5,
	GATE_BLOCK = 1 << 6,
	GATE_COUNTERS = 1 << 7,
	GATE_SPLITS = 1 << 8,
	GATE_EXITS = 1 << 9,
	/* For a trace whose scope is not changed by a fork or an exec. */
	GATE_LIVES = 1 << 10,
};

/* These go by bpf/gate_marks.h. */
#define GATE_MARKING (GATE_ARRIVALS | GATE_BLOCK)

/*
 * Where the kernel can preempt a program, it skips that program for other tasks meanwhile. One
 * tenant's work behind the gate would then cost the others their events.
 */
enum gate_use {
	USE_ALWAYS,
	USE_UNLESS_PREEMPTED,
	USE_IF_PREEMPTED
};

#define BLOCK_HOOKS(HOOK, name, tracepoint, slots)                                \
	HOOK(name, GATE_BLOCK, USE_UNLESS_PREEMPTED, "tp_btf/" tracepoint, slots) \
	HOOK(name##_again, GATE_BLOCK, USE_UNLESS_PREEMPTED, "tp_btf/" tracepoint, slots)
#define LIFE_HOOK(HOOK, name, kinds, tracepoint, slots) \
	HOOK(name, GATE_LIVES | (kinds), USE_UNLESS_PREEMPTED, "tp_btf/" tracepoint, slots)

/*
 * HOOK(the program that it stands in for, kinds, use, section, the traces that the event concerns).
 * They attach in this order.
 */
#define FOR_EACH_GATE_HOOK(HOOK)                                                                   \
	HOOK(syscall_exit, GATE_CALLS, USE_UNLESS_PREEMPTED, "tp_btf/sys_exit",                    \
	     slots_with_state(RUNNING))                                                            \
	HOOK(syscall_enter, GATE_CALLS, USE_UNLESS_PREEMPTED, "tp_btf/sys_enter",                  \
	     slots_of(RUNNING))                                                                    \
	HOOK(call_event_exit, GATE_CALLS, USE_IF_PREEMPTED, "tp/raw_syscalls/sys_exit",            \
	     slots_with_state(RUNNING))                                                            \
	HOOK(call_event_enter, GATE_CALLS, USE_IF_PREEMPTED, "tp/raw_syscalls/sys_enter",          \
	     slots_of(RUNNING))                                                                    \
	/* This also makes a membership, which is better not done under the scheduler's locks. */  \
	HOOK(sched_fork, GATE_THREADS, USE_ALWAYS, "tp_btf/sched_process_fork",                    \
	     slots_of(ARGUMENT(1)))                                                                \
	HOOK(sched_switch, GATE_THREADS, USE_ALWAYS, "tp_btf/sched_switch",                        \
	     slots_at_switch(arguments[0], ARGUMENT(1), ARGUMENT(2)))                              \
	HOOK(sched_wakeup, GATE_THREADS, USE_ALWAYS, "tp_btf/sched_wakeup", slots_of(ARGUMENT(0))) \
	HOOK(queue_first_wakeup, GATE_QUEUES, USE_ALWAYS, "tp_btf/sched_wakeup_new",               \
	     slots_of(ARGUMENT(0)))                                                                \
	HOOK(queue_migrate, GATE_QUEUES, USE_ALWAYS, "tp_btf/sched_migrate_task",                  \
	     slots_with_state(ARGUMENT(0)))                                                        \
	HOOK(wake_note_waker, GATE_WAKERS, USE_ALWAYS, "tp_btf/sched_waking",                      \
	     slots_with_state(ARGUMENT(0)))                                                        \
	HOOK(stat_switch, GATE_COUNTERS | GATE_LIVES, USE_ALWAYS, "tp_btf/sched_switch",           \
	     slots_of(ARGUMENT(1)) | slots_of(ARGUMENT(2)))                                        \
	HOOK(socket_event_arrival, GATE_ARRIVALS, USE_ALWAYS, "tp_btf/sk_data_ready",              \
	     slots_of_socket(arguments))                                                           \
	HOOK(socket_event_send, GATE_MESSAGES, USE_UNLESS_PREEMPTED, "tp_btf/sock_send_length",    \
	     slots_of(RUNNING))                                                                    \
	HOOK(socket_event_receive, GATE_MESSAGES, USE_UNLESS_PREEMPTED, "tp_btf/sock_recv_length", \
	     slots_of(RUNNING))                                                                    \
	HOOK(message_event_send, GATE_MESSAGES, USE_IF_PREEMPTED, "tp/sock/sock_send_length",      \
	     slots_of(RUNNING))                                                                    \
	HOOK(message_event_receive, GATE_MESSAGES, USE_IF_PREEMPTED, "tp/sock/sock_recv_length",   \
	     slots_of(RUNNING))                                                                    \
	BLOCK_HOOKS(HOOK, block_remap, "block_bio_remap", slots_of_bio(ARGUMENT(0)))               \
	BLOCK_HOOKS(HOOK, block_new_request, "block_getrq", slots_of_bio(ARGUMENT(0)))             \
	BLOCK_HOOKS(HOOK, block_back_merge, "block_bio_backmerge", slots_of_bio(ARGUMENT(0)))      \
	BLOCK_HOOKS(HOOK, block_front_merge, "block_bio_frontmerge", slots_of_bio(ARGUMENT(0)))    \
	BLOCK_HOOKS(HOOK, block_issue, "block_rq_issue", slots_of_request(ARGUMENT(0)))            \
	BLOCK_HOOKS(HOOK, block_complete, "block_rq_complete", slots_of_request(ARGUMENT(0)))      \
	LIFE_HOOK(HOOK, move_fork, 0, "sched_process_fork",                                        \
		  slots_of(ARGUMENT(0)) | slots_of(ARGUMENT(1)))                                   \
	LIFE_HOOK(HOOK, move_exec, 0, "sched_process_exec", slots_of(RUNNING))                     \
	LIFE_HOOK(HOOK, move_exit, 0, "sched_process_exit", slots_of(RUNNING))                     \
	LIFE_HOOK(HOOK, exiting_remember, GATE_SPLITS, "sched_process_exit", slots_of(RUNNING))    \
	LIFE_HOOK(HOOK, syscall_fork, GATE_CALLS, "sched_process_fork",                            \
		  slots_of(ARGUMENT(0)) | slots_of(ARGUMENT(1)))                                   \
	LIFE_HOOK(HOOK, syscall_signal, GATE_CALLS, "signal_deliver", slots_with_state(RUNNING))   \
	LIFE_HOOK(HOOK, syscall_thread_exit, GATE_CALLS, "sched_process_exit",                     \
		  slots_with_state(RUNNING))                                                       \
	LIFE_HOOK(HOOK, stat_rename, GATE_COUNTERS, "task_rename", slots_of(RUNNING))              \
	LIFE_HOOK(HOOK, stat_exit, GATE_COUNTERS, "sched_process_exit", slots_of(RUNNING))         \
	LIFE_HOOK(HOOK, ended_process, GATE_EXITS, "sched_process_exit", slots_of(RUNNING))

#define HOOK_NUMBER(name, ...) HOOK_##name,
enum gate_hook {
	FOR_EACH_GATE_HOOK(HOOK_NUMBER) HOOK_COUNT
};
_Static_assert(HOOK_COUNT <= 64, "a pass has a bit for each");
