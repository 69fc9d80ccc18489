#include <sys/param.h>

#include "diagnosis/rule.h"

#define MAX_PERCENT_OF_QUOTA 80
#define MIN_HITS 2
#define MANY_THREADS 3

static uint64_t millionths_used(const struct facts *facts)
{
	return scaled(facts->target->runq.total_ns[TIME_RUNNING], 1000000, facts->interval_ns);
}

/* On average over the periods in which it was held back, so that a runtime's brief helpers do not
 * count. */
static bool has_many_threads(const struct facts *facts, const struct limit_record *limit)
{
	return facts->threads.parts_ns[PART_THROTTLED] / limit->hits / limit->period_ns >=
	       MANY_THREADS;
}

/* A limit above it is shared, so its own use says nothing of the whole. */
static bool find(const struct facts *facts, struct finding *finding)
{
	const struct limit *limit = limits_tightest(target_limits(facts->target), LIMIT_CPU);

	if (!limit || !limit->facts.is_own || !limit->facts.period_ns ||
	    limit->facts.hits < MIN_HITS || facts->target->container || facts->threads.frozen_ns ||
	    reaches(millionths_used(facts), limit->facts.amount, MAX_PERCENT_OF_QUOTA))
		return false;
	finding->limit = limit;
	if (has_many_threads(facts, &limit->facts))
		finding->remedy = "run fewer threads at once, or raise the limit";
	return part_stands_out(facts, finding, PART_THROTTLED);
}

static void word(const struct wording *wording)
{
	const struct limit_record *limit = &wording->finding->limit->facts;
	uint64_t at_once =
		MIN((wording->facts->target->runq.throttled.count + limit->hits / 2) / limit->hits,
		    wording->facts->target->runq.threads ?: UINT64_MAX);

	if (say_share(wording))
		say(wording, " held back by ");
	else
		say(wording, "Held back for %s by ", duration(wording, wording->finding->total_ns));
	say(wording,
	    "its own CPU limit (%g CPU), though it uses only %.2f CPU on average. It works in bursts: ",
	    limit->amount / 1e6, millionths_used(wording->facts) / 1e6);
	if (has_many_threads(wording->facts, limit))
		say(wording, "too many threads run at once, about %s, and use",
		    format_count(at_once).text);
	else
		say(wording, "each of them uses");
	say(wording, " up the quota of %s for each %s, as in %s of %s periods.",
	    duration(wording, scaled(limit->period_ns, limit->amount, 1000000)),
	    duration(wording, limit->period_ns), format_count(limit->hits).text,
	    format_count(limit->periods).text);
}

const struct rule bursts_rule = {
	.name = "cpu_bursts",
	.cause = CAUSE_THROTTLED,
	.meaning = "Its CPU limit is enough on average, but not for its bursts.",
	.find = find,
	.word = word,
	.remedy = "raise the limit, or let the cgroup save up quota for bursts",
	.command = "runq-latency",
	.refines = RULES(&quota_rule, &cpu_rule),
};
