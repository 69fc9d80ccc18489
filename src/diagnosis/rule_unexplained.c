#include "diagnosis/rule.h"

#define UNREAD_PERCENT 50

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct thread_time *threads = &facts->threads;

	finding->total_ns = finding->requests_ns = facts->requests.unexplained_ns;
	finding->stack = threads->in_loops.stack ?: threads->unclear_stack ?: threads->waits[PART_IDLE].stack;
	return delays_requests(facts, finding);
}

static void word(const struct wording *wording)
{
	const struct request_time *requests = &wording->facts->requests;

	say(wording, "Requests are slow, and the cause was not seen. ");
	if (!say_share(wording)) {
		say(wording, "No one part has much of their time.");
		return;
	}
	say(wording, " neither running nor waiting for a peer, the disk or a known lock: %s.",
	    reaches(requests->unread_ns, requests->total_ns, UNREAD_PERCENT)
		    ? "they lie unread, as when no worker is free to take them"
		    : "on a timer, in a queue or pool inside the program, or on purpose, as long polls do");
	say_open_requests(wording);
}

const struct rule unexplained_rule = {
	.name = "unexplained",
	.cause = CAUSE_STALLED,
	.meaning = "Requests are slow, and no other rule says why.",
	.find = find,
	.word = word,
	.command = "offcpu",
};
