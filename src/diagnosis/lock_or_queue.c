#include "diagnosis/lock_or_queue.h"

#include "diagnosis/frame_names.h"
#include "diagnosis/thread_time.h"

#define MIN_WAKES 3

struct wake_sums {
	uint64_t count, held_ns;
	uint64_t held_by_waiters_ns, until_commit_ns;
	/* Of the time for which it was held: the holder's own waits. */
	uint64_t for_clients_ns, held_up_ns;
};

static void add_links(struct wake_sums *sums, const struct code *code, const struct link *first)
{
	list_for_each(link, first) {
		if (link->party.kind != PARTY_OWN)
			continue;
		sums->count += link->count;
		sums->held_ns += link->held_ns;
		sums->held_by_waiters_ns += scaled(link->held_ns, link->handoffs, link->count);
		if (in_program(code, link->stack, NAMES("*[Cc]ommit*", "*[Rr]ollback*")))
			sums->until_commit_ns += link->held_ns;
		list_for_each(wait, link->meanwhile) {
			enum part part = wait_cause(code, wait->stack);

			if (waits_for_clients(code, wait->stack))
				sums->for_clients_ns += wait->total_ns;
			else if (part == PART_DISK || part == PART_NETWORK ||
				 is_sleeping(code, wait->stack))
				sums->held_up_ns += wait->total_ns;
		}
	}
}

/* Its queues, events and conditions are made of locks too, but in the standard library. */
static bool takes_python_lock(const struct code *code, const struct stack_count *stack)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (is_from(code, frame, "_queue*") || is_from(code, frame, "_multiprocessing*") ||
		    is_one_of(frame->name,
			      NAMES("_queue_*", "*semlock*", "*SemLock*", "*ThreadHandle*")))
			return false;
		if (frame->role == FRAME_IS_SCRIPT)
			return frame->runtime && strcmp(frame->runtime->language, "python") == 0 &&
			       !is_one_of(frame_level(frame, 0).path,
					  NAMES("*threading.py", "*/queue.py",
						"*/multiprocessing/*", "*/concurrent/*",
						"*/gevent/*")) &&
			       in_program(code, stack,
					  NAMES("PyThread_acquire_lock*", "*PyMutex_Lock*",
						"*PyParkingLot_Park*"));
	}
	return false;
}

/* A queue's consumers are woken by producers. A lock passes from one of its waiters to the next. */
bool is_woken_as_from_lock(const struct code *code, const struct stack_count *stack,
			   bool is_serving)
{
	struct wake_sums sums = {};

	if (!(stack->facts & WAIT_IN_FUTEX) || stack->facts & (WAIT_FROZEN | WAIT_STOPPED) ||
	    !stack->wakers)
		return false;
	add_links(&sums, code, stack->wakers);
	if (sums.count && takes_python_lock(code, stack))
		return is_serving || !reaches(sums.for_clients_ns, sums.held_ns, 50);
	/* A database's row locks go with the transaction. */
	if (is_serving && reaches(sums.until_commit_ns, sums.held_ns, 50))
		return true;
	/* Consumers may wake each other too, but it is the producer that they have waited for. */
	if (!reaches(sums.held_by_waiters_ns, sums.held_ns, 50) ||
	    in_program(code, stack, NAMES("*[Bb]arrier*")))
		return false;
	return is_serving ||
	       (sums.count >= MIN_WAKES && reaches(sums.held_up_ns, sums.held_ns, 50));
}

bool holder_waits_for_clients(const struct code *code, const struct stack_count *stack)
{
	struct wake_sums sums = {};

	add_links(&sums, code, stack->wakers);
	add_links(&sums, code, stack->owners);
	return reaches(sums.for_clients_ns, sums.held_ns, 50);
}
