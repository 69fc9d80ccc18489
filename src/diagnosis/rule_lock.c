#include "diagnosis/rule.h"
#include "diagnosis/wait_site.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	return part_stands_out(facts, finding, PART_LOCK);
}

static void word(const struct wording *wording)
{
	const struct stack_count *stack = wording->finding->stack;
	struct wait_site site =
		stack ? wait_site_of(&wording->facts->trace->code, stack) : (struct wait_site){};
	bool is_of_requests = say_share(wording);

	if (is_of_requests)
		say(wording, " waiting for a lock");
	else
		say(wording, "Waited %s for locks", duration(wording, wording->finding->total_ns));
	if (site.script)
		say_script_frame(wording, is_of_requests ? " in " : ", most in ", site.script);
	else if (site.function)
		say(wording, "%s in %s", is_of_requests ? "" : ", most", site.function);
	if (site.lock_function && site.lock_function != site.function)
		say(wording, ", below %s", site.lock_function);
	say(wording, ".");
	say_open_requests(wording);
	say_stuck(wording, ": a deadlock, or a holder that does not let go");
}

const struct rule lock_rule = {
	.name = "lock_wait",
	.cause = CAUSE_LOCK,
	.meaning = "Its threads wait for a lock.",
	.find = find,
	.word = word,
	.command = "offcpu",
};
