#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	finding->limit = limits_tightest(target_limits(facts->target), LIMIT_MEMORY);
	return finding->limit && finding->limit->facts.is_high &&
	       part_stands_out(facts, finding, PART_MEMORY);
}

static void word(const struct wording *wording)
{
	uint64_t hits = wording->finding->limit->facts.hits;

	say_spending(wording);
	say(wording, " being slowed down for using more than ");
	say_memory_limit(wording);
	say(wording,
	    ", which it passed %s time%s. Above that, the kernel makes it free memory and sleep.",
	    format_count(hits).text, plural(hits));
	say_stuck(wording, "");
}

const struct rule memory_high_rule = {
	.name = "memory_high",
	.cause = CAUSE_MEMORY,
	.meaning = "It uses more than memory.high, so the kernel slows it down.",
	.find = find,
	.word = word,
	.remedy = "raise memory.high, or use less memory",
	.command = "offcpu",
	.refines = RULES(&memory_rule),
};
