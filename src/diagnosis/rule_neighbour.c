#include <sys/param.h>

#include "diagnosis/rule.h"

#define HUNGRY_PERCENT 20

/* A server's threads wait a little at each wake-up, which adds up though no request is slow. */
static bool find(const struct facts *facts, struct finding *finding)
{
	const struct thread_time *threads = &facts->threads;

	finding->total_ns = threads->behind_others_ns;
	finding->requests_ns = scaled(facts->requests.parts_ns[PART_RUNQUEUE], finding->total_ns,
				      MAX(threads->parts_ns[PART_RUNQUEUE], finding->total_ns));
	finding->neighbour = threads->neighbour;
	return delay_stands_out(facts, finding) &&
	       (!facts->requests.count || facts->requests.are_slow ||
		reaches(threads->parts_ns[PART_RUNNING], facts->interval_ns, HUNGRY_PERCENT));
}

static void word(const struct wording *wording)
{
	const struct delayer *neighbour = &wording->finding->neighbour;
	uint64_t waited_ns =
		MAX(wording->facts->threads.parts_ns[PART_RUNQUEUE], neighbour->total_ns);

	if (say_share(wording))
		say(wording, " waiting for a CPU that others have. Its threads waited %s",
		    duration(wording, waited_ns));
	else
		say(wording, "Waited %s for a CPU", duration(wording, waited_ns));
	say(wording, ", %s of that behind %s", format_percent(neighbour->total_ns, waited_ns).text,
	    neighbour->kind == DELAYER_HOST	 ? "the host's processes"
	    : neighbour->kind == DELAYER_UNKNOWN ? "cgroups that have gone"
						 : neighbour->name);
	if (*neighbour->detail)
		say(wording, " (%s%s)", neighbour->kind == DELAYER_HOST ? "most in cgroup " : "",
		    neighbour->detail);
	say(wording, ".");
}

const struct rule neighbour_rule = {
	.name = "cpu_neighbour",
	.cause = CAUSE_NEIGHBOUR,
	.meaning = "It waits for a CPU that other containers or the host use.",
	.find = find,
	.word = word,
	.command = "runq-latency",
};
