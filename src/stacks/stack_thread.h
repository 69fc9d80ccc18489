/* The thread that runs the resolver, and the queues to it and from it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "stacks/resolver.h"

typedef ARRAY(char) byte_queue;

/* What the tracing thread is waiting for, once all events are resolved. */
enum goal {
	GOAL_NONE,
	GOAL_EVENTS,
	GOAL_INTERVAL,
	GOAL_LAST_INTERVAL,
};

/* Followed by a record; or by an event, and then the frames of its stack. */
struct __attribute__((aligned(8))) reply {
	uint32_t size; /* with this header; a multiple of 8 */
	uint32_t depth;
	enum stack_end end;
	enum party_kind source;
	bool is_record, has_stack, was_copied, is_cut_short;
};

struct stack_thread {
	pthread_mutex_t lock;
	pthread_cond_t has_work, has_progressed;
	byte_queue submitted;
	uint64_t batch_ns;
	bool is_called; /* there is something new to do */
	enum goal goal;
	byte_queue replies;
	/* When the oldest of `submitted` and of `taken` came, or 0 if there is none. */
	uint64_t submitted_ns, taken_ns;
	size_t taken_size;
	/* The goal was given up, so names may be missing too. */
	bool was_cut_short;
	atomic_bool is_overdue, is_ending;
	_Atomic uint64_t seen_stalled_ns; /* when a helper was last seen to be stuck */

	/* The rest is the thread's own. */
	pthread_t thread;
	const struct loader *loader;
	struct resolver *resolver;
	struct stream stream;
	byte_queue taken;
	size_t replied_size; /* of `taken` */
	enum goal taken_goal;
};

/* With so many bytes of events waiting, a slow helper is waited for no longer. */
#define MAX_BACKLOG_SIZE (64 << 20)

void stack_thread_init(struct stack_thread *thread, const struct stack_context *context);
int stack_thread_start(struct stack_thread *thread, struct error *err);
void stack_thread_release(struct stack_thread *thread);
