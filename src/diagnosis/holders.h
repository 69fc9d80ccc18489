/* Who holds what a thread waits for, what that one waits for itself, and so on. */
#pragma once

#include "model/trace.h"

#define MAX_HOLDERS 3

struct holder {
	struct record_party party;
	/* Where it lets go; NULL if it has not, or is outside the scope. */
	const struct stack_count *release;
	/* Where it waits for most of the time that it is waited for, and for whom; or NULL. */
	const struct stack_count *wait;
	const struct net_endpoint *peer;
	uint64_t average_ns; /* for which it is waited for; 0 if that is not known */
	bool is_running;     /* it hardly waits at all */
	/* The lock itself names it. It has not let go since the longest wait began. */
	bool is_owner;
	/* No one thing ties a goroutine to a mutex. */
	bool is_guess;
	const char *function; /* only then */
};

struct holder_chain {
	struct holder holders[MAX_HOLDERS];
	size_t length;
};

/* Empty if nothing is known. `waiter` may be NULL. */
struct holder_chain holder_chain_of(const struct trace *trace, const struct traced_target *target,
				    const struct stack_count *waiter);
