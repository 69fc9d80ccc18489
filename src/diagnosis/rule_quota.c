#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	finding->limit = limits_tightest(target_limits(facts->target), LIMIT_CPU);
	finding->remedy = finding->limit ? "raise the limit" : NULL;
	return part_stands_out(facts, finding, PART_THROTTLED);
}

static void word(const struct wording *wording)
{
	const struct limit *limit = wording->finding->limit;

	if (say_share(wording))
		say(wording, " held back by ");
	else
		say(wording, "Held back for %s by ", duration(wording, wording->finding->total_ns));
	if (limit) {
		say_whose_limit(wording, "CPU");
		say(wording, " (%g CPU), in %s of %s periods.", limit->facts.amount / 1e6,
		    format_count(limit->facts.hits).text, format_count(limit->facts.periods).text);
	} else {
		say(wording, "a CPU limit whose cgroup cannot be read from here.");
	}
	say_top_function(wording);
}

const struct rule quota_rule = {
	.name = "cpu_limit",
	.cause = CAUSE_THROTTLED,
	.meaning = "A CPU limit, its own or one above it, holds it back.",
	.find = find,
	.word = word,
	.command = "profile",
};
