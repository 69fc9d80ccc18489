#include "diagnosis/rule.h"

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct limits *limits = target_limits(facts->target);
	const struct limit *limit = limits_tightest(limits, LIMIT_MEMORY);

	/* A container that ends takes its counts with it. */
	if (!limit && facts->target->state == TARGET_ENDED)
		limit = limits_smallest(limits, LIMIT_MEMORY);
	finding->limit = limit && !limit->facts.is_high ? limit : NULL;
	finding->total_ns = facts->threads.parts_ns[PART_MEMORY];
	finding->rank = RANK_FIRST;
	finding->remedy = finding->limit ? "raise the limit, or use less memory" : NULL;
	return table_count(&facts->target->exits.by_comm[EXIT_KILLED_FOR_MEMORY]);
}

static void word(const struct wording *wording)
{
	struct exited killed = exits_total(&wording->facts->target->exits, EXIT_KILLED_FOR_MEMORY);

	say(wording, "The kernel's OOM killer has killed %s (pid %u)", killed.comm,
	    killed.last_pid);
	if (killed.count > 1)
		say(wording, " and %s more process%s", format_count(killed.count - 1).text,
		    killed.count > 2 ? "es" : "");
	if (wording->finding->limit) {
		say(wording, ", out of memory under ");
		say_memory_limit(wording);
		say(wording, ".");
	} else {
		say(wording, ". The machine, or a limit that was not seen, has run out of memory.");
	}
}

const struct rule oom_rule = {
	.name = "oom_kill",
	.cause = CAUSE_MEMORY,
	.meaning = "One of its processes was killed for lack of memory.",
	.find = find,
	.word = word,
	.remedy = "use less memory",
	.command = "stat -e page-faults --by process",
	.refines = RULES(&memory_rule),
};
