#include "diagnosis/thread_time.h"

#include <sys/param.h>

#include "base/clock.h"
#include "diagnosis/lock_or_queue.h"
#include "diagnosis/wait_site.h"

#define MIN_FROZEN_PERCENT 5
/* The pieces of a download come more often than this. */
#define MIN_SILENCE_NS (500 * NS_PER_MS)

uint64_t thread_time_stuck_at(const struct thread_time *time, const struct stack_count *stack)
{
	/* Whoever could have ended the wait may have been frozen. */
	return time->frozen_ns ? 0 : stack->stuck;
}

uint64_t thread_time_busy_ns(const struct thread_time *time)
{
	uint64_t busy_ns = 0;

	for (int part = 0; part < PART_IDLE; part++)
		busy_ns += time->parts_ns[part];
	return busy_ns;
}

/* A thread that reads its client's socket waits for the rest of the request. */
static bool is_serving(const struct stack_count *stack)
{
	return stack->facts & WAIT_SERVING &&
	       !(stack->facts & (WAIT_ON_SERVER_SOCKET | WAIT_FROZEN | WAIT_STOPPED));
}

enum part thread_time_part_of(const struct code *code, const struct stack_count *stack)
{
	enum part part = wait_cause(code, stack);

	if (part == PART_LOCK && !is_serving(stack) && holder_waits_for_clients(code, stack))
		return PART_IDLE;
	if ((part != PART_IDLE && part != PART_UNCLEAR) || (!is_serving(stack) && !stack->wakers))
		return part;

	struct wait_site site = wait_site_of(code, stack);

	if (site.is_loop)
		return is_serving(stack) ? PART_IDLE : part;
	if (is_woken_as_from_lock(code, stack, is_serving(stack)))
		return PART_LOCK;
	return !is_serving(stack) ? part : site.lock_function ? PART_LOCK : PART_STALLED;
}

static int rank_of(const struct thread_time *time, const struct stack_count *stack)
{
	bool is_stuck = thread_time_stuck_at(time, stack);

	return 4 * is_stuck + 2 * is_serving(stack) + (is_stuck && stack->owners);
}

static void add_wait(const struct thread_time *time, struct waits *waits,
		     const struct stack_count *stack)
{
	if (!waits->stack || (compare_numbers(rank_of(time, stack), rank_of(time, waits->stack))
				      ?: compare_numbers(stack->count, waits->stack->count)) > 0)
		waits->stack = stack;
	waits->stuck_threads += thread_time_stuck_at(time, stack);
	waits->serving_ns += is_serving(stack) ? stack->count : 0;
}

static uint64_t time_in_calls_ns(const struct net *net)
{
	uint64_t total_ns = 0;

	table_for_each(struct net_endpoint, peer, &net->peers)
		total_ns += endpoint_time_ns(peer);
	/* A query that is dropped beside one that is answered is no call of its own. */
	table_for_each(struct dns_name, name, &net->names)
		total_ns += name->unanswered_ns;
	return total_ns;
}

/* It reads for long from a peer that it has not asked for anything, as a subscriber does. */
static bool waits_for_news(const struct stack_count *stack, uint64_t calls_ns)
{
	return stack->facts & WAIT_ON_CLIENT_SOCKET && !is_serving(stack) &&
	       calls_ns < stack->count / 2 &&
	       (stack->stuck ||
		stack->count / MAX(stack->ended + stack->open, 1) >= MIN_SILENCE_NS);
}

static void account_for_waits(struct thread_time *time, const struct trace *trace,
			      const struct traced_target *target)
{
	const struct code *code = &trace->code;
	uint64_t calls_ns =
		trace->start.traits & TRAIT_NETWORK ? time_in_calls_ns(&target->net) : UINT64_MAX;

	table_for_each(struct stack_count, stack, &target->waits.stacks) {
		enum part part = thread_time_part_of(code, stack);

		if (stack->facts & WAIT_FROZEN) {
			time->frozen_threads_ns += stack->count;
		} else if (stack->facts & WAIT_STOPPED) {
			time->stopped_threads_ns += stack->count;
		} else if (part == PART_NETWORK && waits_for_news(stack, calls_ns)) {
			part = PART_IDLE;
			time->news_ns += stack->count;
		} else if (part == PART_LOCK && !is_serving(stack) &&
			   waits_for_interpreter_to_read(code, stack)) {
			time->before_reading_ns += stack->count;
		} else if (part == PART_UNCLEAR) {
			part = PART_IDLE;
			time->unclear_ns += stack->count;
			if (!time->unclear_stack || stack->count > time->unclear_stack->count)
				time->unclear_stack = stack;
		} else if (part == PART_IDLE && is_serving(stack)) {
			add_wait(time, &time->in_loops, stack);
		} else if (part == PART_IDLE && is_event_loop(code, stack)) {
			time->event_loop_ns += stack->count;
		}
		time->parts_ns[part] += stack->count;
		add_wait(time, &time->waits[part], stack);
	}
}

/* Reclaim runs on the CPU too. The profile says what share of the running time it has. */
static void account_for_running(struct thread_time *time, const struct code *code,
				const struct traced_target *target)
{
	const struct profile *profile = &target->profile;
	uint64_t running_ns = target->runq.total_ns[TIME_RUNNING], reclaiming = 0;

	table_for_each(struct stack_count, stack, &profile->stacks)
		reclaiming += is_reclaiming(code, stack) ? stack->count : 0;

	uint64_t reclaim_ns = scaled(running_ns, reclaiming, profile->samples);

	time->parts_ns[PART_RUNNING] = running_ns - reclaim_ns;
	time->parts_ns[PART_MEMORY] += reclaim_ns;
	if (reclaiming && !time->waits[PART_MEMORY].stack)
		time->waits[PART_MEMORY].stack = hot_spot_find(code, profile, true).stack;
	time->hot_spot = hot_spot_find(code, profile, false);
}

static void account_for_queues(struct thread_time *time, const struct runq *runq)
{
	delayer_list delayers = runq_delayers(runq);

	time->parts_ns[PART_RUNQUEUE] = runq_waiting_ns(runq);
	time->parts_ns[PART_THROTTLED] = runq->total_ns[TIME_THROTTLED];
	array_for_each(delayer, &delayers) {
		if (delayer->kind == DELAYER_OWN) {
			time->behind_own_ns = delayer->total_ns;
		} else if (delayer->kind != DELAYER_IDLE && delayer->kind != DELAYER_LOST) {
			if (!time->behind_others_ns)
				time->neighbour = *delayer;
			time->behind_others_ns += delayer->total_ns;
		}
	}
	array_free(&delayers);
}

struct thread_time thread_time_of(const struct trace *trace, const struct traced_target *target)
{
	struct thread_time time = {};
	uint64_t interval_ns = trace->to_ns - trace->from_ns;

	if (target->state == TARGET_FROZEN ||
	    reaches(target->frozen_ns, interval_ns, MIN_FROZEN_PERCENT))
		time.frozen_ns = MAX(MIN(target->frozen_ns, interval_ns), 1);
	account_for_waits(&time, trace, target);
	account_for_running(&time, &trace->code, target);
	account_for_queues(&time, &target->runq);
	time.goroutine_locks = goroutine_locks_of(&trace->code, &target->goroutines);
	return time;
}
