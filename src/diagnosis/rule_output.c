#include "diagnosis/frame_names.h"
#include "diagnosis/rule.h"

static bool is_writing(const struct facts *facts, const struct stack_count *stack)
{
	(void)facts;
	return stack->facts & WAIT_ON_OUTPUT && !(stack->facts & (WAIT_FROZEN | WAIT_STOPPED));
}

/* While one thread is blocked in the write, the others wait for the lock of the log. */
static bool waits_for_writer(const struct facts *facts, const struct stack_count *stack)
{
	const struct code *code = &facts->trace->code;

	if (is_of_goroutine(stack))
		return goroutine_wait_of(code, stack).reason == PARKED_MUTEX &&
		       in_program(code, stack,
				  NAMES("log.*", "log/slog.*", "os.(?File).Write*", "*zapcore.*",
					"*logrus.*"));
	if (is_writing(facts, stack))
		return false;

	uint64_t held_ns = 0, writing_ns = 0;

	for (int owners = 0; owners <= 1; owners++) {
		list_for_each(link, owners ? stack->owners : stack->wakers) {
			held_ns += link->held_ns;
			list_for_each(wait, link->meanwhile)
				writing_ns += is_writing(facts, wait->stack) ? wait->total_ns : 0;
		}
	}
	return reaches(writing_ns, held_ns, 50) && thread_time_part_of(code, stack) < PART_IDLE;
}

static bool find(const struct facts *facts, struct finding *finding)
{
	finding_add_waits(facts, finding, is_writing);
	if (!reaches(finding->total_ns, facts->interval_ns, 1))
		return false;
	finding->stuck_threads = thread_time_stuck_at(&facts->threads, finding->stack);
	finding_add_waits(facts, finding, waits_for_writer);
	return delay_stands_out(facts, finding);
}

static void word(const struct wording *wording)
{
	say_spending(wording);
	say(wording, " waiting to write to standard output or error");
	say_site(wording, ", in ", wording->finding->stack);
	say(wording, ". Whatever reads that, as a rule the log collector, %s.",
	    wording->finding->stuck_threads ? "has stopped reading" : "is too slow");
	if (wording->finding->total_ns > 2 * wording->facts->threads.parts_ns[PART_NETWORK])
		say(wording, " Most of that is in the queue for the writer's lock.");
	say_open_requests(wording);
}

const struct rule output_rule = {
	.name = "log_output",
	.cause = CAUSE_NETWORK,
	.meaning = "The reader of its standard output, as a rule the log collector, is slow.",
	.find = find,
	.word = word,
	.remedy = "log less, or make the log collector faster or non-blocking",
	.command = "offcpu --wakers",
	.refines = RULES(&network_rule, &lock_rule, &stalled_rule),
};
