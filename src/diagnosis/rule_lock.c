#include "diagnosis/rule.h"
#include "diagnosis/wait_site.h"

/* That has a rule of its own. */
static bool is_mostly_interpreter_lock(const struct facts *facts, const struct finding *finding)
{
	uint64_t total_ns = 0;

	table_for_each(struct stack_count, stack, &facts->target->waits.stacks)
		total_ns +=
			waits_for_interpreter_lock(&facts->trace->code, stack) ? stack->count : 0;
	return finding->stack && waits_for_interpreter_lock(&facts->trace->code, finding->stack) &&
	       reaches(total_ns, finding->total_ns, 50);
}

static bool find(const struct facts *facts, struct finding *finding)
{
	const struct goroutine_locks *goroutines = &facts->threads.goroutine_locks;
	const struct waits *waits = &facts->threads.waits[PART_LOCK];
	uint64_t threads_ns = facts->threads.parts_ns[PART_LOCK];

	finding->total_ns = threads_ns + goroutines->total_ns;
	finding->requests_ns = facts->requests.parts_ns[PART_LOCK];
	finding->stack = goroutines->total_ns > threads_ns ? goroutines->stack : waits->stack;
	finding->stuck_threads = waits->stuck_threads;
	if (is_mostly_interpreter_lock(facts, finding) || !delay_stands_out(facts, finding))
		return false;
	finding->chain = holder_chain_of(facts->trace, facts->target, finding->stack);
	finding->remedy = holders_remedy(&finding->chain);
	if (finding->stack && is_of_goroutine(finding->stack))
		finding->command = "offcpu --goroutines";
	else if (!finding->stuck_threads)
		finding->command = "offcpu --wakers";
	return true;
}

static void word(const struct wording *wording)
{
	const struct finding *finding = wording->finding;
	const struct stack_count *stack = finding->stack;
	struct wait_site site = stack && !is_of_goroutine(stack)
					? wait_site_of(&wording->facts->trace->code, stack)
					: (struct wait_site){};
	bool is_of_requests = say_share(wording);

	if (is_of_requests)
		say(wording, " waiting for a lock");
	else
		say(wording, "Waited %s for locks", duration(wording, finding->total_ns));
	say_site(wording, is_of_requests ? " in " : ", most in ", stack);
	if (site.lock_function && site.lock_function != site.function)
		say(wording, ", below %s", site.lock_function);
	say(wording, "%s.",
	    stack && is_of_goroutine(stack) ? ", by samples of its goroutines" : "");
	say_holders(wording, true);
	say_open_requests(wording);
	say_stuck(wording, finding->chain.length && finding->chain.holders->is_owner
				   ? ""
				   : ": a deadlock, or a holder that does not let go");
}

const struct rule lock_rule = {
	.name = "lock_wait",
	.cause = CAUSE_LOCK,
	.meaning = "Its threads or goroutines wait for a lock.",
	.find = find,
	.word = word,
	.command = "offcpu",
};
