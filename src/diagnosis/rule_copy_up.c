#include "diagnosis/frame_names.h"
#include "diagnosis/rule.h"

static bool is_copying(const struct facts *facts, const struct stack_count *stack)
{
	return in_kernel(&facts->trace->code, stack, NAMES("ovl_copy_up*", "ovl_do_copy_up"));
}

static bool find(const struct facts *facts, struct finding *finding)
{
	finding_add_samples(facts, finding, is_copying);
	finding_add_waits(facts, finding, is_copying);
	return finding->stack && delay_stands_out(facts, finding);
}

static void word(const struct wording *wording)
{
	const struct code *code = &wording->facts->trace->code;
	const struct stack_count *stack = wording->finding->stack;
	const char *deed = in_kernel(code, stack, NAMES("chown_common", "*sys_*chown*"))
				   ? "changes the owner of"
			   : in_kernel(code, stack, NAMES("chmod_common", "*sys_*chmod*"))
				   ? "changes the mode of"
				   : "changes";

	say_spending(wording);
	say(wording,
	    " on copy-up: %s %s files of the image, so overlayfs first copies each of them into the container's own layer.",
	    stack->comm, deed);
}

const struct rule copy_up_rule = {
	.name = "copy_up",
	.cause = CAUSE_DISK,
	.meaning = "It changes files of its image, which overlayfs must copy first.",
	.find = find,
	.word = word,
	.remedy = "make that change when the image is built, or put the files on a volume",
	.command = "syscall-latency",
	.refines = RULES(&cpu_rule, &quota_rule, &disk_rule, &memory_rule, &lock_rule,
			 &short_processes_rule),
};
