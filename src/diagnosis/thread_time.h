/* All of the time of a target's threads, in parts. */
#pragma once

#include "diagnosis/goroutine_waits.h"
#include "diagnosis/hot_spot.h"
#include "diagnosis/wait_causes.h"
#include "model/trace.h"

/* The waits of one part. */
struct waits {
	/* The best evidence, or NULL: a stuck thread's stack, or a serving one's, or the largest.
	 */
	const struct stack_count *stack;
	/* Threads that waited through the whole interval. */
	uint64_t stuck_threads;
	/* Of threads that had read a request and not answered it yet. */
	uint64_t serving_ns;
};

struct thread_time {
	uint64_t parts_ns[PART_COUNT];
	struct waits waits[PART_COUNT];
	struct hot_spot hot_spot;
	/* In none of the parts. */
	struct goroutine_locks goroutine_locks;

	/* Of the waits for locks: those of loops that were woken, and had not read anything yet. */
	uint64_t before_reading_ns;

	/* Of the time in the run queue. */
	uint64_t behind_own_ns, behind_others_ns;
	struct delayer neighbour; /* the largest of those others */

	/* For how long the whole target was frozen, if that stands out. */
	uint64_t frozen_ns;

	/* Of the idle time. */
	uint64_t unclear_ns, event_loop_ns, frozen_threads_ns, stopped_threads_ns;
	const struct stack_count *unclear_stack;
	/* Reading from peers that owe it no answer. */
	uint64_t news_ns;
	/* Of that too: in a loop's wait for any work, while a request was open. */
	struct waits in_loops;
};

struct thread_time thread_time_of(const struct trace *trace, const struct traced_target *target);

/* All that is not idle. */
uint64_t thread_time_busy_ns(const struct thread_time *time);
/* The part that the waits at a stack count for, or PART_UNCLEAR. */
enum part thread_time_part_of(const struct code *code, const struct stack_count *stack);
/* How many threads waited at this stack through the whole interval. */
uint64_t thread_time_stuck_at(const struct thread_time *time, const struct stack_count *stack);

static inline bool reaches(uint64_t part, uint64_t whole, unsigned int percent)
{
	return part && (double)part * 100 >= (double)whole * percent;
}

static inline uint64_t less(uint64_t from, uint64_t taken)
{
	return from > taken ? from - taken : 0;
}

/* `amount` times `part` over `whole`; or 0, if that is. */
static inline uint64_t scaled(uint64_t amount, uint64_t part, uint64_t whole)
{
	return whole ? (unsigned __int128)amount * part / whole : 0;
}
