/* What parked goroutines wait for. They block no thread, so their time is apart from the threads'.
 */
#pragma once

#include "model/profile.h"

enum parked_reason {
	PARKED_OTHER,
	PARKED_MUTEX,
	PARKED_RECEIVE,
	PARKED_SEND,
	PARKED_SELECT,
	PARKED_SLEEP,
	PARKED_NETWORK,
	PARKED_WAIT_GROUP,
	PARKED_CONDITION,
	PARKED_COLLECTOR,
	/* It is one of the runtime's own. */
	PARKED_RUNTIME,
	PARKED_REASON_COUNT,
};

struct goroutine_wait {
	enum parked_reason reason;
	/* The innermost that is not in Go's standard library; or NULL. */
	const char *function;
	/* Without the runtime's frames at its inner end. */
	size_t outer_depth;
};

struct goroutine_locks {
	/* In all, and of those that handle a connection. */
	uint64_t total_ns, serving_ns;
	const struct stack_count *stack; /* the best evidence, or NULL */
};

static inline bool is_of_goroutine(const struct stack_count *stack)
{
	return strcmp(stack->comm, GOROUTINE_COMM) == 0;
}

/* Its `function` can be asked of a thread's stack too. */
struct goroutine_wait goroutine_wait_of(const struct code *code, const struct stack_count *stack);
struct goroutine_locks goroutine_locks_of(const struct code *code, const struct profile *parked);
/*
 * Where handlers of requests are parked longest, on neither a mutex nor the network; or NULL.
 * One with much more time than all requests took is of something else, such as a WebSocket.
 */
const struct stack_count *goroutines_find_handler(const struct code *code,
						  const struct profile *parked,
						  uint64_t requests_ns);
