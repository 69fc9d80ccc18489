#include "diagnosis/rule.h"

#define MIN_PERCENT_OF_INTERVAL 5

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct thread_time *threads = &facts->threads;

	finding->total_ns =
		threads->frozen_ns ?: threads->frozen_threads_ns + threads->stopped_threads_ns;
	/* Requests that wait for a stopped thread are stalled, with no other sign. */
	if (threads->frozen_ns || facts->requests.are_slow)
		finding->rank = RANK_FIRST;
	return threads->frozen_ns ||
	       reaches(finding->total_ns, facts->interval_ns, MIN_PERCENT_OF_INTERVAL);
}

static void word(const struct wording *wording)
{
	const struct thread_time *threads = &wording->facts->threads;

	if (threads->frozen_ns)
		say(wording,
		    "It was frozen for %s of %s%s: something paused it, or the cgroup above it.",
		    duration(wording, threads->frozen_ns),
		    duration(wording, wording->facts->interval_ns),
		    wording->facts->target->state == TARGET_FROZEN ? ", and still is" : "");
	else
		say(wording, "Threads in it were %s, for %s in all.",
		    !threads->stopped_threads_ns  ? "frozen, in a cgroup that was paused"
		    : !threads->frozen_threads_ns ? "stopped by a signal such as SIGSTOP"
						  : "frozen, or stopped by a signal",
		    duration(wording, wording->finding->total_ns));
}

const struct rule frozen_rule = {
	.name = "frozen",
	.cause = CAUSE_FROZEN,
	.meaning = "It was paused, or its threads were stopped by a signal.",
	.find = find,
	.word = word,
	.command = "offcpu --by process",
};
