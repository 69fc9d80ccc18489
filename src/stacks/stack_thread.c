#include "stacks/stack_thread.h"

#include "base/clock.h"

/* So many stacks share their questions to the worker. */
#define GROUP_SIZE 512
/* A helper that has used no CPU time for this long is stuck in a file system. */
#define STALL_NS NS_PER_SECOND
#define MAX_KEPT_BYTES (1 << 20)

static void put_reply(struct stack_thread *thread, struct reply reply, const void *body,
		      size_t body_size, const uint32_t *frames)
{
	size_t frames_size = reply.depth * sizeof(*frames);

	reply.size = (sizeof(reply) + body_size + frames_size + 7) / 8 * 8;
	pthread_mutex_lock(&thread->lock);

	char *end = mempcpy(array_extend(&thread->replies, reply.size), &reply, sizeof(reply));

	end = mempcpy(end, body, body_size);
	if (frames_size)
		memcpy(end, frames, frames_size);
	pthread_mutex_unlock(&thread->lock);
}

static void put_record(void *thread, const struct record *record)
{
	put_reply(thread, (struct reply){ .is_record = true }, record, record->size, NULL);
}

/* `stack` is NULL for an event that has none. */
static void put_event(struct stack_thread *thread, const struct event *event,
		      const struct stack *stack)
{
	if (!stack) {
		put_reply(thread, (struct reply){}, event, event->size, NULL);
		return;
	}

	struct reply reply = { .depth = stack->frames.count,
			       .end = stack->end,
			       .source = stack->source,
			       .has_stack = true,
			       .was_copied = stack->was_copied,
			       .is_cut_short = stack->is_cut_short };
	struct stack_event head = *(const struct stack_event *)event;

	head.header.size = sizeof(head);
	put_reply(thread, reply, &head, sizeof(head), stack->frames.items);
}

static const struct event *event_at(const byte_queue *queue, size_t offset)
{
	return (const void *)(queue->items + offset);
}

static void reply_at_once(struct stack_thread *thread, const byte_queue *queue, size_t offset)
{
	for (; offset < queue->count; offset += event_at(queue, offset)->size) {
		const struct event *event = event_at(queue, offset);

		if (event_is_of_script(event))
			continue;
		put_event(thread, event,
			  event_has_stack(event)
				  ? resolver_resolve_at_once(thread->resolver, (const void *)event)
				  : NULL);
	}
}

/*
 * Replies to all events without the worker. The resolver may be in the middle of one, which then
 * stays in memory, and whose result is thrown away.
 */
static void cut_short(struct stack_thread *thread)
{
	pthread_mutex_lock(&thread->lock);

	byte_queue submitted = thread->submitted;
	bool ends_interval = thread->goal == GOAL_INTERVAL;

	thread->submitted = (byte_queue){};
	thread->submitted_ns = thread->taken_ns = thread->taken_size = 0;
	pthread_mutex_unlock(&thread->lock);

	reply_at_once(thread, &thread->taken, thread->replied_size);
	thread->replied_size = thread->taken.count;
	reply_at_once(thread, &submitted, 0);
	array_free(&submitted);

	pthread_mutex_lock(&thread->lock);
	if (ends_interval) {
		thread->goal = thread->taken_goal = GOAL_NONE;
		thread->was_cut_short = true;
		thread->is_overdue = false;
	}
	pthread_cond_signal(&thread->has_progressed);
	pthread_mutex_unlock(&thread->lock);
}

/* Before and after the trace, nothing is lost by waiting. */
static bool is_flooded(const struct stack_thread *thread)
{
	return thread->submitted.count + thread->taken_size > MAX_BACKLOG_SIZE &&
	       thread->loader->live->tracing;
}

static bool should_give_up(void *context, uint64_t stalled_ns)
{
	struct stack_thread *thread = context;
	bool has_stalled = stalled_ns >= STALL_NS;

	if (has_stalled)
		thread->seen_stalled_ns = monotonic_ns();
	pthread_mutex_lock(&thread->lock);

	enum goal goal = thread->goal;
	bool cannot_wait =
		is_flooded(thread) || thread->is_overdue || (goal == GOAL_INTERVAL && has_stalled);

	pthread_mutex_unlock(&thread->lock);
	if (cannot_wait)
		cut_short(thread);
	return thread->is_ending || (goal == GOAL_LAST_INTERVAL && has_stalled);
}

/* Takes the next few hundred stacks, and the other events among them. */
static void resolve_group(struct stack_thread *thread)
{
	const struct stack_event *group[GROUP_SIZE];
	size_t count = 0, done = 0, end = thread->replied_size;
	bool is_prepared = false;

	for (; end < thread->taken.count && count < GROUP_SIZE;
	     end += event_at(&thread->taken, end)->size)
		if (event_has_stack(event_at(&thread->taken, end)))
			group[count++] = (const void *)event_at(&thread->taken, end);
	while (thread->replied_size < end && !thread->is_ending && !thread->is_overdue) {
		size_t offset = thread->replied_size;
		const struct event *event = event_at(&thread->taken, offset);
		const struct stack *stack = NULL;

		if (event_is_of_script(event)) {
			resolver_take_script(thread->resolver, event);
			thread->replied_size += event->size;
			continue;
		}
		if (event_has_stack(event)) {
			is_prepared = is_prepared || resolver_prepare(thread->resolver,
								      group + done, count - done);
			stack = resolver_resolve(thread->resolver, (const void *)event);
			done++;
		}
		if (thread->replied_size != offset) /* it was cut short meanwhile */
			break;
		put_event(thread, event, stack);
		thread->replied_size += event->size;
	}
	resolver_ask_pending(thread->resolver);
}

static void resolve_taken(struct stack_thread *thread)
{
	resolver_begin_batch(thread->resolver);
	while (thread->replied_size < thread->taken.count && !thread->is_ending) {
		resolve_group(thread);
		pthread_mutex_lock(&thread->lock);
		thread->taken_size = thread->taken.count - thread->replied_size;

		/* A burst may be worked off, but not a flood that lasts. */
		bool cannot_wait =
			thread->is_overdue ||
			(is_flooded(thread) && monotonic_ns() - thread->taken_ns > STALL_NS);

		pthread_cond_signal(&thread->has_progressed);
		pthread_mutex_unlock(&thread->lock);
		if (cannot_wait)
			cut_short(thread);
	}
}

/* With the lock. */
static void take_submitted(struct stack_thread *thread)
{
	byte_queue emptied = thread->taken;

	if (emptied.capacity > MAX_KEPT_BYTES)
		array_free(&emptied);
	emptied.count = 0;
	thread->taken = thread->submitted;
	thread->taken_size = thread->taken.count;
	thread->taken_ns = thread->submitted_ns;
	thread->taken_goal = thread->goal;
	thread->replied_size = 0;
	thread->submitted = emptied;
	thread->submitted_ns = 0;
	thread->is_called = false;
}

static void *run(void *context)
{
	struct stack_thread *thread = context;

	pthread_mutex_lock(&thread->lock);
	while (!thread->is_ending) {
		if (!thread->is_called) {
			pthread_cond_wait(&thread->has_work, &thread->lock);
			continue;
		}

		uint64_t batch_ns = thread->batch_ns;

		take_submitted(thread);
		pthread_mutex_unlock(&thread->lock);
		resolve_taken(thread);
		if (batch_ns)
			resolver_end_batch(thread->resolver, batch_ns);
		if (thread->taken_goal >= GOAL_INTERVAL)
			resolver_end_interval(thread->resolver,
					      thread->taken_goal == GOAL_LAST_INTERVAL);
		pthread_mutex_lock(&thread->lock);
		thread->taken_ns = 0;
		if (thread->taken_goal) {
			thread->goal = GOAL_NONE;
			thread->is_overdue = false;
		}
		pthread_cond_signal(&thread->has_progressed);
	}
	pthread_mutex_unlock(&thread->lock);
	return NULL;
}

void stack_thread_init(struct stack_thread *thread, const struct stack_context *context)
{
	*thread = (struct stack_thread){ .lock = PTHREAD_MUTEX_INITIALIZER,
					 .has_work = PTHREAD_COND_INITIALIZER,
					 .has_progressed = PTHREAD_COND_INITIALIZER,
					 .loader = context->loader,
					 .stream = { .consume = put_record, .consumer = thread } };
	thread->resolver = resolver_new(
		&(struct stack_context){ context->options, context->loader, &thread->stream },
		(struct helper_supervisor){ should_give_up, thread });
}

int stack_thread_start(struct stack_thread *thread, struct error *err)
{
	pthread_t started;

	errno = pthread_create(&started, NULL, run, thread);
	if (errno)
		return error_from_errno(err, "cannot start a thread");
	thread->thread = started;
	return 0;
}

void stack_thread_release(struct stack_thread *thread)
{
	pthread_mutex_lock(&thread->lock);
	thread->is_ending = true;
	pthread_cond_signal(&thread->has_work);
	pthread_mutex_unlock(&thread->lock);
	if (thread->thread)
		pthread_join(thread->thread, NULL);
	resolver_free(thread->resolver);
	stream_release(&thread->stream);
	array_free(&thread->submitted);
	array_free(&thread->taken);
	array_free(&thread->replies);
}
