#include <sys/param.h>

#include "base/cleanup.h"
#include "view/comparison.h"
#include "view/findings.h"
#include "view/labels.h"

#define MAX_STACK_FRAMES 8
#define MAX_STUCK_STACKS 4
#define BAR_WIDTH 40

static void print_parts(const struct output *output, const struct diagnosis *diagnosis)
{
	bool is_shown[PART_IDLE] = {};

	fputc('\n', output->file);
	for (;;) {
		int most = -1;

		for (int part = 0; part < PART_IDLE; part++)
			if (!is_shown[part] &&
			    (most < 0 || diagnosis->time_ns[part] > diagnosis->time_ns[most]))
				most = part;
		if (most < 0 || diagnosis->time_ns[most] * 1000 < diagnosis->busy_ns)
			return;
		is_shown[most] = true;
		fprintf(output->file, "  %-9s", part_names[most]);
		print_padded(output,
			     format_duration(diagnosis->time_ns[most], output->unicode).text, 9);
		fprintf(output->file, " %6s  ",
			format_percent(diagnosis->time_ns[most], diagnosis->busy_ns).text);
		print_bar(output, diagnosis->time_ns[most], diagnosis->busy_ns,
			  MIN(MAX(output->width - 30, 1), BAR_WIDTH));
		fputc('\n', output->file);
	}
}

/* The program's own frames, innermost first; the kernel's only if it has no others.
 * With `keeps_leaf`, the function that was running comes first in any case.
 */
static void print_stack(const struct output *output, const struct trace *trace,
			const struct stack_count *stack, bool keeps_leaf)
{
	cleanup(labels_release) struct labels labels = { .code = &trace->code,
							 .reserved = "",
							 .merge_unnamed = true };
	struct stack_count own = *stack;

	while (own.depth &&
	       code_frame(&trace->code, own.frames[own.depth - 1])->kind == FRAME_KERNEL)
		own.depth--;

	const label_list *list = labels_of_stack(&labels, stack);

	fprintf(output->file, "   In %s:", list->items[0]);
	if (keeps_leaf && own.depth && own.depth < stack->depth)
		fprintf(output->file, " %s%s <", list->items[list->count - 1],
			own.depth + 1 < stack->depth ? " < ..." : "");
	list = labels_of_stack(&labels, own.depth ? &own : stack);
	for (size_t i = list->count - 1, shown = 0; i > 0; i--) {
		if (shown++ == MAX_STACK_FRAMES) {
			fputs(" < ...", output->file);
			break;
		}
		fprintf(output->file, "%s %s", shown > 1 ? " <" : "", list->items[i]);
	}
	fputc('\n', output->file);
}

/* Both sides of a deadlock are needed to understand it. */
static void print_other_stuck(const struct output *output, const struct trace *trace,
			      const struct diagnosis *diagnosis, const struct finding *finding)
{
	enum part part = wait_cause(&trace->code, finding->stack);
	size_t shown = 1;

	table_for_each(struct stack_count, stack, &diagnosis->target->waits.stacks)
		if (stack != finding->stack && diagnosis_stuck_at(diagnosis, stack) &&
		    wait_cause(&trace->code, stack) == part && shown++ < MAX_STUCK_STACKS)
			print_stack(output, trace, stack, false);
}

static void print_finding(const struct output *output, const struct trace *trace,
			  const struct diagnosis *diagnosis, const struct finding *finding)
{
	cleanup_free char *summary = finding_summary(trace, diagnosis, finding, output->unicode);
	cleanup_free char *next = finding_next(diagnosis, finding);

	if (finding->cause != CAUSE_IDLE)
		fprintf(output->file, "%td. ", finding - diagnosis->findings + 1);
	print_untrusted(output, summary);
	fputc('\n', output->file);
	if (finding->cause == CAUSE_IDLE)
		return;
	if (finding->stack)
		print_stack(output, trace, finding->stack, finding->cause == CAUSE_CPU);
	if (finding->stuck_threads)
		print_other_stuck(output, trace, diagnosis, finding);
	fprintf(output->file, "   Next: %s", finding->limit ? "raise the limit, or  " : "");
	print_untrusted(output, next);
	fputc('\n', output->file);
}

static void print_diagnosis(const struct output *output, const struct trace *trace,
			    const struct diagnosis *diagnosis)
{
	const struct traced_target *target = diagnosis->target;
	cleanup_free char *caveat = diagnosis_caveat(diagnosis, output->unicode);
	bool involves_disk = false;

	print_target_title(output, trace, target, target->runq.threads, "thread");
	fprintf(output->file, "%s of work and waiting; %s idle%s, not shown\n",
		format_duration(diagnosis->busy_ns, output->unicode).text,
		format_duration(diagnosis->time_ns[PART_IDLE], output->unicode).text,
		diagnosis->frozen_ns || diagnosis->frozen_threads_ns ||
				diagnosis->stopped_threads_ns
			? " or frozen"
			: "");
	if (diagnosis->busy_ns)
		print_parts(output, diagnosis);
	fputc('\n', output->file);
	for (size_t i = 0; i < diagnosis->finding_count; i++) {
		print_finding(output, trace, diagnosis, &diagnosis->findings[i]);
		involves_disk |= diagnosis->findings[i].cause == CAUSE_DISK;
	}
	if (caveat)
		fprintf(output->file, "\n%s\n", caveat);
	if (diagnosis->unclear_stack && diagnosis->findings->cause == CAUSE_IDLE)
		print_stack(output, trace, diagnosis->unclear_stack, false);
	/* Waits are told apart by names. Other advice is on which requests can be attributed. */
	if (involves_disk || target_advice(target, ADVICE_NAMES_LATE) ||
	    (diagnosis->unclear_ns && target_advice(target, ADVICE_NO_NAMES)))
		print_advice(output, target);
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	struct diagnosis diagnosis = diagnose(trace, target);
	const struct finding *first = diagnosis.findings;

	return (struct compared){
		first->total_ns,
		{ format_duration(diagnosis.time_ns[PART_RUNNING], output->unicode),
		  format_duration(diagnosis.busy_ns - diagnosis.time_ns[PART_RUNNING],
				  output->unicode) },
		first->cause == CAUSE_IDLE
			? must_copy_string("nothing")
			: must_format("%s (%s)", cause_names[first->cause],
				      format_duration(first->total_ns, output->unicode).text)
	};
}

void view_why_text(const struct trace *trace, const struct output *output)
{
	diagnosis_list diagnoses = diagnose_all(trace);

	print_comparison(
		output, trace,
		&(struct comparison){ { "RUNNING", "HELD UP" }, "WHAT STANDS OUT", summarize });
	array_for_each(diagnosis, &diagnoses)
		print_diagnosis(output, trace, diagnosis);
	array_free(&diagnoses);
	print_losses(output, trace);
}
