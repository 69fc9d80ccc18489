#include "base/cleanup.h"
#include "diagnosis/rule.h"

#define MIN_INTERPRETING_PERCENT 30
/* Threads that wake together always wait a little for each other. */
#define MIN_PERCENT_OF_INTERVAL 30
#define BUSY_PERCENT 25

struct script_share {
	const struct stack_count *stack;
	uint64_t samples;
};

static bool is_waiting(const struct facts *facts, const struct stack_count *stack)
{
	return waits_for_interpreter_lock(&facts->trace->code, stack);
}

/* The script's function with most samples. A library's own code often runs without the lock. */
static struct script_share top_script(const struct facts *facts, bool only_in_interpreter)
{
	const struct code *code = &facts->trace->code;
	cleanup(table_clear) struct table by_name = {};
	struct script_share top = {};

	table_for_each(struct stack_count, stack, &facts->target->profile.stacks) {
		const struct frame *script = stack_script_frame(code, stack);

		if (!script ||
		    (only_in_interpreter &&
		     code_frame(code, stack->frames[stack->depth - 1])->role == FRAME_IS_NATIVE))
			continue;

		struct script_share *share = table_find_or_add(
			&by_name, &script->name, sizeof(script->name), sizeof(*share));

		if (!share->stack || stack->count > share->stack->count)
			share->stack = stack;
		share->samples += stack->count;
		if (share->samples > top.samples)
			top = *share;
	}
	return top;
}

static bool find(const struct facts *facts, struct finding *finding)
{
	finding_add_waits(facts, finding, is_waiting);
	if (!delays_requests(facts, finding) &&
	    (!reaches(finding->total_ns, facts->interval_ns, MIN_PERCENT_OF_INTERVAL) ||
	     !delay_stands_out(facts, finding)))
		return false;
	/* Then an extension keeps the lock while it blocks. */
	if (!reaches(facts->threads.parts_ns[PART_RUNNING], facts->interval_ns, BUSY_PERCENT)) {
		finding->chain = holder_chain_of(facts->trace, facts->target, finding->stack);
		return true;
	}

	struct script_share top = top_script(facts, true);

	if (!reaches(top.samples, facts->target->profile.samples, MIN_INTERPRETING_PERCENT))
		top = top_script(facts, false);
	finding->samples = top.samples;
	finding->stack = top.stack ?: finding->stack;
	return true;
}

static void word(const struct wording *wording)
{
	const struct finding *finding = wording->finding;

	if (say_share(wording))
		say(wording, " waiting");
	else
		say(wording, "Its threads waited %s", duration(wording, finding->total_ns));
	say(wording,
	    " for Python's interpreter lock (the GIL), which lets one thread run at a time.");
	say_holders(wording, true);
	if (finding->samples && say_site(wording, " It is held most by ", finding->stack))
		say(wording, ", with %s of the CPU time.",
		    format_percent(finding->samples, wording->facts->target->profile.samples).text);
}

const struct rule interpreter_lock_rule = {
	.name = "interpreter_lock",
	.cause = CAUSE_LOCK,
	.meaning = "Python's threads wait for the interpreter lock.",
	.find = find,
	.word = word,
	.remedy = "move that work to other processes",
	.command = "profile",
	.refines = RULES(&lock_rule, &cpu_rule),
};
