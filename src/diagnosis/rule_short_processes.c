#include <sys/param.h>

#include "base/clock.h"
#include "diagnosis/rule.h"

#define MIN_COUNT 4
#define MIN_PERCENT_OF_CPU 40
/* Processes that cost less than an interpreter's start must add up to more. */
#define CHEAP_NS (5 * NS_PER_MS)
#define MIN_PERCENT_IF_CHEAP 15

static bool find(const struct facts *facts, struct finding *finding)
{
	struct exited children = exits_total(&facts->target->exits, EXIT_SHORT_LIVED);
	uint64_t running_ns = facts->target->runq.total_ns[TIME_RUNNING];

	if (children.count < MAX(MIN_COUNT, facts->interval_ns / NS_PER_SECOND) ||
	    !reaches(children.cpu_ns, running_ns, MIN_PERCENT_OF_CPU) ||
	    (children.cpu_ns / children.count < CHEAP_NS &&
	     !reaches(children.cpu_ns, facts->interval_ns, MIN_PERCENT_IF_CHEAP)))
		return false;
	finding_add_cpu_share(facts, finding, children.cpu_ns, running_ns);
	finding_add_child_time(facts, finding, children.cpu_ns);
	return delay_stands_out(facts, finding);
}

static void word(const struct wording *wording)
{
	const struct facts *facts = wording->facts;
	struct exited children = exits_total(&facts->target->exits, EXIT_SHORT_LIVED);
	uint64_t running_ns = facts->target->runq.total_ns[TIME_RUNNING];

	if (!say_share(wording))
		say(wording, "It spends its time");
	say(wording,
	    " on starting short-lived processes, %.1f a second. They take %s of its CPU time, %s each; most of that goes to %s.",
	    (double)children.count * NS_PER_SECOND / facts->interval_ns,
	    format_percent(MIN(children.cpu_ns, running_ns), running_ns).text,
	    duration(wording, children.cpu_ns / children.count), children.comm);
}

const struct rule short_processes_rule = {
	.name = "short_processes",
	.cause = CAUSE_CPU,
	.meaning = "Its CPU time goes to processes that live only briefly, as an exec probe's do.",
	.find = find,
	.word = word,
	.remedy =
		"start them less often, or keep one running; a health check can use HTTP in place of exec",
	.command = "profile --by process",
	.refines = RULES(&cpu_rule, &quota_rule, &stalled_rule, &unexplained_rule),
};
