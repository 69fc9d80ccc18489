#include "diagnosis/frame_names.h"
#include "diagnosis/rule.h"

#define MIN_SAMPLES 5
/* The samples in the loop's own code, and on the way into the kernel, are not among them. */
#define MIN_PERCENT_OF_CPU 12

static bool is_closing(const struct facts *facts, const struct stack_count *stack)
{
	const struct code *code = &facts->trace->code;

	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind != FRAME_KERNEL)
			return is_c_function(frame->name,
					     NAMES("close", "libc_close", "close_nocancel"));
	}
	return false;
}

static bool find(const struct facts *facts, struct finding *finding)
{
	uint64_t samples = facts->target->profile.samples, bad = facts->target->exits.bad_closes;

	if (bad < MIN_SAMPLES || !reaches(bad, samples, MIN_PERCENT_OF_CPU))
		return false;
	finding_add_samples(facts, finding, is_closing);
	/* The library's function may have no name. */
	if (finding->samples < bad) {
		finding_add_cpu_share(facts, finding, bad - finding->samples, samples);
		finding->samples = bad;
	}
	finding_add_child_time(
		facts, finding,
		scaled(facts->threads.parts_ns[PART_RUNNING], finding->samples, samples));
	return delay_stands_out(facts, finding);
}

static void word(const struct wording *wording)
{
	const struct traced_target *target = wording->facts->target;

	say_spending(wording);
	say(wording, " in a loop of %s", target->exits.closer);
	if (say_site(wording, ", in ", wording->finding->stack))
		say(wording, ",");
	say(wording,
	    " that closes every descriptor up to RLIMIT_NOFILE (%s). Nearly all of those calls fail with EBADF, and they take %s of its CPU time.",
	    format_count(target->exits.descriptor_limit).text,
	    format_percent(wording->finding->samples, target->profile.samples).text);
}

const struct rule close_loop_rule = {
	.name = "close_loop",
	.cause = CAUSE_CPU,
	.meaning = "It closes every possible descriptor, up to a high RLIMIT_NOFILE.",
	.find = find,
	.word = word,
	.remedy = "lower RLIMIT_NOFILE (ulimit -n), or use close_range()",
	.command = "syscall-latency --errors",
	.refines = RULES(&cpu_rule, &quota_rule, &stalled_rule, &unexplained_rule,
			 &short_processes_rule),
};
