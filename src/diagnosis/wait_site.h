/* Where in its own code a thread waits that has a request to answer. */
#pragma once

#include "model/code.h"
#include "model/profile.h"

struct wait_site {
	/* It is where the thread waits for any work: an event loop, or Go's scheduler. */
	bool is_loop;
	/* The innermost function that is not itself a way to wait; or NULL. */
	const char *function;
	/* One close above the wait whose name says that it takes a lock; or NULL. */
	const char *lock_function;
	/* The way to wait that the program has called, such as usleep; or NULL. */
	const char *call;
	/* Where a script has made the call, which says more than `function`; or NULL. */
	const struct frame *script;
};

struct wait_site wait_site_of(const struct code *code, const struct stack_count *stack);
/* The one function that names the place, in any language; or NULL. Equal names are equal pointers.
 */
const char *wait_site_name(const struct code *code, const struct stack_count *stack);
