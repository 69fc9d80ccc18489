#include <sys/param.h>

#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	finding->stack =
		facts->requests.are_slow
			? goroutines_find_handler(&facts->trace->code, &facts->target->goroutines,
						  facts->requests.total_ns)
			: NULL;
	if (!finding->stack)
		return false;
	finding->total_ns = finding->stack->count;
	finding->requests_ns = MIN(finding->total_ns, facts->requests.unexplained_ns);
	return delays_requests(facts, finding);
}

static void word(const struct wording *wording)
{
	static const char *const ways[PARKED_REASON_COUNT] = {
		[PARKED_RECEIVE] = "receiving from a channel",
		[PARKED_SEND] = "sending to a full channel",
		[PARKED_SELECT] = "in a select",
		[PARKED_SLEEP] = "in time.Sleep",
		[PARKED_WAIT_GROUP] = "waiting for other goroutines",
		[PARKED_CONDITION] = "waiting for a sync.Cond",
	};
	const struct code *code = &wording->facts->trace->code;
	const struct stack_count *stack = wording->finding->stack;
	struct goroutine_wait wait = goroutine_wait_of(code, stack);
	const char *call = code_frame(code, stack->frames[wait.outer_depth - 1])->name;

	say_share(wording);
	say(wording, " parked in %s", wait.function);
	if (ways[wait.reason])
		say(wording, ", %s", ways[wait.reason]);
	if (call && call != wait.function && wait.reason <= PARKED_SELECT)
		say(wording, " below %s", call);
	say(wording, ", by samples of its goroutines.");
	say_open_requests(wording);
}

const struct rule goroutine_rule = {
	.name = "parked_handler",
	.cause = CAUSE_STALLED,
	.meaning = "The goroutine that has a request sleeps, or waits for a channel or a pool.",
	.find = find,
	.word = word,
	.command = "offcpu --goroutines",
	.refines = RULES(&unexplained_rule),
};
