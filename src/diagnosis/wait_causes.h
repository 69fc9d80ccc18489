/* What a blocked thread is waiting for, from its stack and what the kernel said of its call. */
#pragma once

#include "model/profile.h"

/* Where a thread's time goes. */
enum part {
	PART_RUNNING,
	PART_RUNQUEUE,
	PART_THROTTLED,
	PART_DISK,
	PART_LOCK,
	PART_NETWORK,
	PART_MEMORY,
	/* Blocked while a request waits for the thread, for none of the reasons above. */
	PART_STALLED,
	PART_IDLE,
	PART_COUNT,
	/* Waiting for work and for a lock look the same here. It is counted as idle. */
	PART_UNCLEAR = PART_COUNT,
};

enum part wait_cause(const struct code *code, const struct stack_count *stack);
/* For a sample of a running thread: whether the kernel is freeing memory for it. */
bool is_reclaiming(const struct code *code, const struct stack_count *stack);
/* An event loop waits for requests and for replies in the same call. */
bool is_event_loop(const struct code *code, const struct stack_count *stack);
/* The same, or poll() or select(), which a loop may use as well. */
bool is_polling(const struct code *code, const struct stack_count *stack);
/* For a connection or a request, or perhaps for any event. */
bool waits_for_clients(const struct code *code, const struct stack_count *stack);
bool waits_for_interpreter_lock(const struct code *code, const struct stack_count *stack);
/* The same, by a loop on its way from the poll that woke it to the read. */
bool waits_for_interpreter_to_read(const struct code *code, const struct stack_count *stack);
bool is_sleeping(const struct code *code, const struct stack_count *stack);
