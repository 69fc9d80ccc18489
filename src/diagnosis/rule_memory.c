#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	finding->limit = limits_tightest(target_limits(facts->target), LIMIT_MEMORY);
	finding->remedy = finding->limit ? "raise the limit" : NULL;
	return part_stands_out(facts, finding, PART_MEMORY);
}

static void word(const struct wording *wording)
{
	const struct limit *limit = wording->finding->limit;

	if (say_share(wording))
		say(wording, " on freeing memory and reading pages in.");
	else
		say(wording, "Lost %s to freeing memory and reading pages in.",
		    duration(wording, wording->finding->total_ns));
	if (limit) {
		say(wording, " It reached ");
		say_memory_limit(wording);
		say(wording, " %s time%s.", format_count(limit->facts.hits).text,
		    plural(limit->facts.hits));
	}
	say_stuck(wording, "");
}

const struct rule memory_rule = {
	.name = "memory_pressure",
	.cause = CAUSE_MEMORY,
	.meaning = "It frees memory, or waits for pages to be read in.",
	.find = find,
	.word = word,
	.command = "offcpu --state disk",
};
