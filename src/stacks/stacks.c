#include "stacks/stacks.h"

#include <assert.h>
#include <poll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/ending.h"
#include "base/table.h"
#include "stacks/stack_thread.h"

/* How long an interval's result waits for a worker that is busy, as with a large file's DWARF. */
#define INTERVAL_PATIENCE_NS (5 * NS_PER_SECOND)
/* What is left of that once the trace should end. */
#define ENDING_PATIENCE_NS (300 * NS_PER_MS)
#define MAX_DELAY_NS (4 * NS_PER_SECOND)
#define BEHIND_NS (500 * NS_PER_MS)
#define WAIT_SLICE_NS (50 * NS_PER_MS)

struct stacks {
	struct stack_context context;
	void (*handle)(void *handler, const struct event *event);
	void *handler;
	struct stack_thread thread;

	const struct event *handled;
	struct stack stack; /* of that event; it borrows the frames */
	/* By tag, those with stacks in this interval: whether some were cut short. */
	struct table targets;
	ARRAY(uint32_t) advised; /* in the last interval */
};

struct stacks *stacks_new(const struct stack_context *context,
			  void (*handle)(void *handler, const struct event *event), void *handler)
{
	struct stacks *stacks = must_new(struct stacks);

	*stacks = (struct stacks){ .context = *context, .handle = handle, .handler = handler };
	stack_thread_init(&stacks->thread, context);
	return stacks;
}

void stacks_sample_goroutines(struct stacks *stacks)
{
	resolver_sample_goroutines(stacks->thread.resolver);
}

int stacks_follow_mappings(struct stacks *stacks, struct ring_reader *ring_reader,
			   uint64_t ring_size, struct error *err)
{
	return resolver_start(stacks->thread.resolver, ring_reader, ring_size, err);
}

int stacks_start(struct stacks *stacks, const char *program, const struct thread_identity *parent,
		 struct error *err)
{
	int result = resolver_meet_all(stacks->thread.resolver, err);

	if (result < 0)
		return result;
	if (program)
		resolver_meet(stacks->thread.resolver, parent);
	resolver_expect(stacks->thread.resolver, program);
	return stack_thread_start(&stacks->thread, err);
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	stack_thread_release(&stacks->thread);
	table_clear(&stacks->targets);
	array_free(&stacks->advised);
	free(stacks);
}

/* These two need the lock. */
static void call_thread(struct stack_thread *thread)
{
	thread->is_called = true;
	pthread_cond_signal(&thread->has_work);
}

static void wait_for_progress(struct stack_thread *thread)
{
	uint64_t until_ns = monotonic_ns() + WAIT_SLICE_NS;

	pthread_cond_clockwait(
		&thread->has_progressed, &thread->lock, CLOCK_MONOTONIC,
		&(struct timespec){ until_ns / NS_PER_SECOND, until_ns % NS_PER_SECOND });
}

void stacks_submit(struct stacks *stacks, const struct event *event)
{
	struct stack_thread *thread = &stacks->thread;

	pthread_mutex_lock(&thread->lock);
	/* This bounds the memory. During the trace, the thread makes room without the worker. */
	while (thread->submitted.count + thread->taken_size > (size_t)2 * MAX_BACKLOG_SIZE) {
		call_thread(thread);
		wait_for_progress(thread);
	}
	thread->submitted_ns = thread->submitted_ns ?: monotonic_ns();
	memcpy(array_extend(&thread->submitted, event->size), event, event->size);
	pthread_mutex_unlock(&thread->lock);
}

static bool *is_cut_short(struct stacks *stacks, uint32_t target)
{
	return table_find_or_add(&stacks->targets, &target, sizeof(target), sizeof(bool));
}

void stacks_note_cut_short(struct stacks *stacks, uint32_t target)
{
	*is_cut_short(stacks, target) = true;
}

static void hand_back(struct stacks *stacks, struct reply *reply)
{
	struct stack_event *event = (void *)(reply + 1);

	if (reply->is_record) {
		stacks->context.stream->consume(stacks->context.stream->consumer,
						(const void *)(reply + 1));
		return;
	}
	if (reply->has_stack) {
		stacks->handled = &event->header;
		stacks->stack = (struct stack){ .frames = { .items = (void *)(event + 1),
							    .count = reply->depth },
						.end = reply->end,
						.source = reply->source,
						.was_copied = reply->was_copied,
						.is_cut_short = reply->is_cut_short };
		*is_cut_short(stacks, event->thread.target) |= reply->is_cut_short;
	}
	stacks->handle(stacks->handler, &event->header);
	stacks->handled = NULL;
}

static void hand_back_ready(struct stacks *stacks)
{
	pthread_mutex_lock(&stacks->thread.lock);

	byte_queue replies = stacks->thread.replies;

	stacks->thread.replies = (byte_queue){};
	pthread_mutex_unlock(&stacks->thread.lock);
	for (size_t at = 0; at < replies.count; at += ((struct reply *)(replies.items + at))->size)
		hand_back(stacks, (struct reply *)(replies.items + at));
	array_free(&replies);
}

const struct stack *stacks_resolve(struct stacks *stacks, const struct stack_event *event)
{
	/* A new type of event with a stack must be added to event_has_stack(). */
	assert(stacks->handled == &event->header);
	return &stacks->stack;
}

void stacks_end_batch(struct stacks *stacks, uint64_t batch_ns)
{
	pthread_mutex_lock(&stacks->thread.lock);
	stacks->thread.batch_ns = batch_ns;
	call_thread(&stacks->thread);
	pthread_mutex_unlock(&stacks->thread.lock);
	hand_back_ready(stacks);
}

bool stacks_are_behind(struct stacks *stacks)
{
	pthread_mutex_lock(&stacks->thread.lock);

	uint64_t oldest_ns = stacks->thread.taken_ns ?: stacks->thread.submitted_ns;

	pthread_mutex_unlock(&stacks->thread.lock);
	return oldest_ns && monotonic_ns() - oldest_ns > BEHIND_NS;
}

bool stacks_delay_interval(struct stacks *stacks, uint64_t due_ns)
{
	struct stack_thread *thread = &stacks->thread;
	uint64_t now_ns = monotonic_ns();

	if (now_ns - due_ns >= MAX_DELAY_NS || now_ns - thread->seen_stalled_ns < BEHIND_NS)
		return false;
	pthread_mutex_lock(&thread->lock);
	while ((thread->taken_ns || thread->submitted_ns) &&
	       monotonic_ns() - now_ns < WAIT_SLICE_NS)
		wait_for_progress(thread);

	bool is_busy = thread->taken_ns || thread->submitted_ns;

	pthread_mutex_unlock(&thread->lock);
	return is_busy;
}

static bool is_asked_to_end(void)
{
	return poll(&(struct pollfd){ .fd = ending_request_fd(), .events = POLLIN }, 1, 0) > 0;
}

/* Returns false if the goal was given up. Only GOAL_INTERVAL has a deadline. */
static bool reach(struct stacks *stacks, enum goal goal, uint64_t deadline_ns)
{
	struct stack_thread *thread = &stacks->thread;

	pthread_mutex_lock(&thread->lock);
	thread->goal = goal;
	thread->was_cut_short = false;
	call_thread(thread);
	while (thread->goal) {
		if (is_asked_to_end())
			deadline_ns = MIN(deadline_ns, monotonic_ns() + ENDING_PATIENCE_NS);
		thread->is_overdue = goal == GOAL_INTERVAL && monotonic_ns() >= deadline_ns;
		wait_for_progress(thread);
	}

	bool is_reached = !thread->was_cut_short;

	pthread_mutex_unlock(&thread->lock);
	hand_back_ready(stacks);
	return is_reached;
}

void stacks_catch_up(struct stacks *stacks)
{
	reach(stacks, GOAL_EVENTS, UINT64_MAX);
}

static void advise(struct stacks *stacks, uint32_t target, const char *sentence)
{
	stream_put(stacks->context.stream, RECORD_ADVICE, stack_context_now(&stacks->context),
		   (&(struct advice_record){ .target = target, .topic = ADVICE_ON_PROCESS }),
		   sentence);
}

void stacks_end_interval(struct stacks *stacks, bool is_last, uint64_t trace_end_ns)
{
	uint64_t now_ns = monotonic_ns();
	uint64_t deadline_ns =
		MIN(now_ns + INTERVAL_PATIENCE_NS, MAX(now_ns, trace_end_ns)) + ENDING_PATIENCE_NS;
	bool is_whole = reach(stacks, is_last ? GOAL_LAST_INTERVAL : GOAL_INTERVAL, deadline_ns);

	array_for_each(target, &stacks->advised)
		advise(stacks, *target, "");
	stacks->advised.count = 0;
	table_for_each(bool, was_cut_short, &stacks->targets) {
		uint32_t target = *(const uint32_t *)table_key(was_cut_short);

		if (is_whole && !*was_cut_short)
			continue;
		advise(stacks, target,
		       ADVICE_NAMES_LATE "the programs' files could not be read in time.");
		*array_add(&stacks->advised) = target;
	}
	table_clear(&stacks->targets);
}
