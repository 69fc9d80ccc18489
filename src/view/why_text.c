#include <sys/param.h>

#include "base/cleanup.h"
#include "view/comparison.h"
#include "view/findings.h"
#include "view/next_command.h"
#include "view/stack_line.h"
#include "view/why_text.h"

#define MAX_STUCK_STACKS 4
#define BAR_WIDTH 40

/* Largest first, with the times scaled so that they add up to `shown_ns`. */
static void print_parts(const struct output *output, const uint64_t *parts_ns, uint64_t total_ns,
			uint64_t shown_ns)
{
	bool is_shown[PART_IDLE] = {};

	fputc('\n', output->file);
	for (;;) {
		int most = -1;

		for (int part = 0; part < PART_IDLE; part++)
			if (!is_shown[part] && (most < 0 || parts_ns[part] > parts_ns[most]))
				most = part;
		if (most < 0 || parts_ns[most] < howmany(total_ns, 1000))
			return;
		is_shown[most] = true;
		fprintf(output->file, "  %-9s", part_names[most]);
		print_padded(
			output,
			format_duration(scaled(parts_ns[most], shown_ns, total_ns), output->unicode)
				.text,
			9);
		fprintf(output->file, " %6s  ", format_percent(parts_ns[most], total_ns).text);
		print_bar(output, MIN(parts_ns[most], total_ns), total_ns,
			  MIN(MAX(output->width - 30, 1), BAR_WIDTH));
		fputc('\n', output->file);
	}
}

static void print_stack(const struct output *output, const struct trace *trace,
			const struct stack_count *stack, bool keeps_leaf)
{
	fputs("   In ", output->file);
	print_stack_line(output, trace, stack, keeps_leaf);
}

static void print_holders(const struct output *output, const struct trace *trace,
			  const struct finding *finding)
{
	const struct holder_chain *chain = &finding->chain;

	for (size_t i = 0; i < chain->length; i++) {
		const struct holder *holder = &chain->holders[i];
		const struct stack_count *stack = holder->wait ?: holder->release;

		if (!stack || !stack->depth)
			continue;
		fprintf(output->file, "   %s %s in ",
			finding->rule->cause == CAUSE_LOCK ? "Holder" : "Waker",
			holder->wait ? "waits" : "lets go");
		print_stack_line(output, trace, stack, false);
	}
}

/* Both sides of a deadlock are needed to understand it. */
static void print_other_stuck(const struct output *output, const struct facts *facts,
			      const struct finding *finding)
{
	const struct code *code = &facts->trace->code;
	enum part part = thread_time_part_of(code, finding->stack);
	size_t shown = 1;

	table_for_each(struct stack_count, stack, &facts->target->waits.stacks)
		if (stack != finding->stack && thread_time_stuck_at(&facts->threads, stack) &&
		    thread_time_part_of(code, stack) == part && shown++ < MAX_STUCK_STACKS)
			print_stack(output, facts->trace, stack, false);
}

static void print_finding(const struct output *output, const struct diagnosis *diagnosis,
			  const struct finding *finding)
{
	cleanup_free char *summary = finding_summary(diagnosis, finding, output->unicode);
	cleanup_free char *next = finding_next(output, diagnosis, finding);

	if (finding->rule != &nothing_rule)
		fprintf(output->file, "%td. ", finding - diagnosis->findings.items + 1);
	print_untrusted(output, summary);
	fputc('\n', output->file);
	if (finding->rule == &nothing_rule)
		return;
	if (finding->stack)
		print_stack(output, diagnosis->facts.trace, finding->stack,
			    finding->rule->cause == CAUSE_CPU);
	if (finding->stack && finding->stuck_threads)
		print_other_stuck(output, &diagnosis->facts, finding);
	if (finding->rule != &deadlock_rule)
		print_holders(output, diagnosis->facts.trace, finding);
	fputs("   Next: ", output->file);
	if (finding_remedy(finding))
		fprintf(output->file, "%s, or  ", finding_remedy(finding));
	print_untrusted(output, next);
	fputc('\n', output->file);
}

static void print_requests(const struct output *output, const struct facts *facts)
{
	const struct request_time *requests = &facts->requests;
	const struct histogram *answered = &requests->answered;
	cleanup_free char *listener = endpoint_text(requests->busiest);
	struct error more = {};

	error_append(&more, " on %s", listener);
	if (requests->listeners_in_use > 1)
		error_append(&more, " and %zu more", requests->listeners_in_use - 1);
	if (answered->count)
		error_append(
			&more, "   median %s   p99 %s%s",
			format_duration(histogram_percentile(answered, 50), output->unicode).text,
			format_duration(histogram_percentile(answered, 99), output->unicode).text,
			requests->is_lower_bound ? ", or more" : "");
	if (requests->open)
		error_append(&more, "   %s open", format_count(requests->open).text);
	if (requests->oldest_ns > answered->max_ns)
		error_append(&more, ", for up to %s",
			     format_duration(requests->oldest_ns, output->unicode).text);
	print_target_title_with(output, facts->trace, facts->target, answered->count, "request",
				more.message);
	fputs("The time of an average request:\n", output->file);
	print_parts(output, requests->parts_ns, requests->total_ns, requests->average_ns);
}

static void print_threads(const struct output *output, const struct facts *facts)
{
	const struct thread_time *threads = &facts->threads;
	uint64_t busy_ns = thread_time_busy_ns(threads);
	bool was_held =
		threads->frozen_ns || threads->frozen_threads_ns || threads->stopped_threads_ns;

	print_target_title_with(
		output, facts->trace, facts->target, facts->target->runq.threads, "thread",
		facts->requests.busiest && !facts->requests.open ? "   no requests" : "");
	fprintf(output->file, "%s of work and waiting; %s idle%s, not shown\n",
		format_duration(busy_ns, output->unicode).text,
		format_duration(threads->parts_ns[PART_IDLE], output->unicode).text,
		was_held ? " or frozen" : "");
	if (busy_ns)
		print_parts(output, threads->parts_ns, busy_ns, busy_ns);
}

static void print_one_range(const struct output *output, const struct diagnosis *diagnosis,
			    bool has_stretch)
{
	const struct facts *facts = &diagnosis->facts;
	cleanup_free char *caveat = diagnosis_caveat(diagnosis, output->unicode);
	bool involves_disk = false;

	if (facts->requests.count && facts->requests.total_ns)
		print_requests(output, facts);
	else
		print_threads(output, facts);
	fputc('\n', output->file);
	array_for_each(finding, &diagnosis->findings) {
		if (has_stretch && finding->rule == &nothing_rule)
			fputs("The average shows no fault, but it hides a bad stretch.\n",
			      output->file);
		else
			print_finding(output, diagnosis, finding);
		involves_disk |= finding->rule == &disk_rule;
	}
	if (caveat)
		fprintf(output->file, "\n%s\n", caveat);
	if (facts->threads.unclear_stack && !facts->requests.count &&
	    diagnosis->findings.items->rule == &nothing_rule)
		print_stack(output, facts->trace, facts->threads.unclear_stack, false);
	/* Waits are told apart by names. Other advice is on which requests can be attributed. */
	if (involves_disk || target_advice(facts->target, ADVICE_NO_GOROUTINES) ||
	    target_advice(facts->target, ADVICE_NAMES_LATE) ||
	    (facts->threads.unclear_ns && target_advice(facts->target, ADVICE_NO_NAMES)))
		print_advice(output, facts->target);
}

void print_diagnosis(const struct output *output, const struct diagnosis *diagnosis)
{
	const struct stretch *stretch = stretch_of(output, diagnosis->facts.target);

	print_one_range(output, diagnosis, stretch);
	if (!stretch)
		return;

	cleanup(diagnosis_release) struct diagnosis then =
		diagnose(&stretch->trace, stretch->target);

	fprintf(output->file, "\nIts worst stretch was %s:\n",
		format_range(trace_range(&stretch->trace)).text);
	print_one_range(output, &then, false);
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(trace, target);
	const struct thread_time *threads = &diagnosis.facts.threads;
	const struct finding *first = diagnosis.findings.items;
	bool is_healthy = first->rule == &nothing_rule;

	return (struct compared){
		finding_time_ns(first) + !is_healthy,
		{ format_duration(threads->parts_ns[PART_RUNNING], output->unicode),
		  format_duration(thread_time_busy_ns(threads) - threads->parts_ns[PART_RUNNING],
				  output->unicode) },
		is_healthy
			? must_copy_string(stretch_of(output, target) ? "a bad stretch" : "nothing")
			: must_format("%s (%s)", cause_names[first->rule->cause],
				      format_duration(finding_time_ns(first), output->unicode).text)
	};
}

void view_why_text(const struct trace *trace, const struct output *output)
{
	cleanup(diagnoses_release) diagnosis_list diagnoses = diagnose_all(trace);

	print_comparison(
		output, trace,
		&(struct comparison){ { "RUNNING", "HELD UP" }, "WHAT STANDS OUT", summarize });
	array_for_each(diagnosis, &diagnoses)
		print_diagnosis(output, diagnosis);
	print_closing(output, trace);
}
