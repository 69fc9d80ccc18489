#include "diagnosis/frame_names.h"
#include "diagnosis/rule.h"

#define MIN_PERCENT_OF_CPU 15

/* The vDSO makes the call if it cannot read the clock source, and always for a clock of CPU time.
 */
static bool falls_back(const struct facts *facts, const struct stack_count *stack)
{
	return in_kernel(&facts->trace->code, stack,
			 NAMES("*sys_clock_gettime", "*sys_gettimeofday")) &&
	       in_file(&facts->trace->code, stack, "[[]vdso]*");
}

static bool reads_cpu_time(const struct facts *facts, const struct stack_count *stack)
{
	return in_kernel(&facts->trace->code, stack, NAMES("*_cpu_clock_get"));
}

static bool find(const struct facts *facts, struct finding *finding)
{
	struct finding of_cpu_time = {};

	finding_add_samples(facts, finding, falls_back);
	if (!reaches(finding->samples, facts->target->profile.samples, MIN_PERCENT_OF_CPU))
		return false;
	finding_add_samples(facts, &of_cpu_time, reads_cpu_time);
	return !reaches(of_cpu_time.samples, finding->samples, 25) &&
	       delay_stands_out(facts, finding);
}

static void word(const struct wording *wording)
{
	const struct facts *facts = wording->facts;

	say_spending(wording);
	say(wording, " reading the clock");
	say_site(wording, ", in ", wording->finding->stack);
	say(wording,
	    ". The vDSO cannot read the machine's clock source, %s, so each reading is a system call. Those take %s of its CPU time.",
	    *facts->trace->clock_source ? facts->trace->clock_source : "whose name is not known",
	    format_percent(wording->finding->samples, facts->target->profile.samples).text);
}

const struct rule clock_rule = {
	.name = "clock_source",
	.cause = CAUSE_CPU,
	.meaning =
		"It reads the clock often, and the machine's clock source makes that a system call.",
	.find = find,
	.word = word,
	.remedy = "give the machine the clock source tsc or kvm-clock",
	.command = "syscall-latency",
	.refines = RULES(&cpu_rule, &quota_rule),
};
