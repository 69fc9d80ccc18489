#include "diagnosis/rule.h"
#include "diagnosis/wait_site.h"

#define UNREAD_PERCENT 20

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct waits *waits = &facts->threads.waits[PART_STALLED];

	finding->total_ns = waits->serving_ns;
	finding->requests_ns =
		facts->requests.parts_ns[PART_STALLED] - facts->requests.unexplained_ns;
	finding->stack = waits->stack;
	finding->stuck_threads = waits->stuck_threads;
	if (!finding->stack || !delays_requests(facts, finding))
		return false;
	finding->chain = holder_chain_of(facts->trace, facts->target, finding->stack);
	if (finding->chain.length)
		finding->command = "offcpu --wakers";
	return true;
}

static void word(const struct wording *wording)
{
	const struct request_time *requests = &wording->facts->requests;
	struct wait_site site = wait_site_of(&wording->facts->trace->code, wording->finding->stack);

	say_share(wording);
	say(wording, " blocked in its own code");
	if (site.script)
		say_script_frame(wording, ", in ", site.script);
	else if (site.function)
		say(wording, ", in %s", site.function);
	if (site.call)
		say(wording, "%s %s",
		    site.script || site.function ? ", which calls" : ", in a call of", site.call);
	say(wording, ".");
	say_holders(wording, false);
	if (reaches(requests->unread_ns, requests->total_ns, UNREAD_PERCENT))
		say(wording,
		    " Meanwhile, what had arrived lay unread for %s, as behind a blocked event loop.",
		    duration(wording, requests->unread_ns));
	say_open_requests(wording);
	say_stuck(wording, "");
}

const struct rule stalled_rule = {
	.name = "blocked_handler",
	.cause = CAUSE_STALLED,
	.meaning =
		"The thread that has a request sleeps, or waits for something inside the program.",
	.find = find,
	.word = word,
	.command = "offcpu",
};
