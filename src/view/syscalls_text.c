#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "view/comparison.h"
#include "view/labels.h"

/* A younger call is just one that the end of the interval happened to cut. */
#define MIN_WAITING_NS NS_PER_MS
#define MAX_WAITING_LINES 10
#define MAX_SLOW_CALLS_SHOWN 100

static void print_errors(const struct output *output, const struct syscall_summary *call)
{
	tally_list errors = tally_sorted(&call->errors);

	array_for_each(error, &errors) {
		fprintf(output->file, "%s%s ", error == errors.items ? "   " : ", ",
			format_count(error->count).text);
		print_untrusted(output, error->name);
	}
	if (call->denied)
		fprintf(output->file, "   (%s denied by seccomp)", format_count(call->denied).text);
	array_free(&errors);
}

static void print_table(const struct output *output, const syscall_list *calls)
{
	int name_width = strlen("SYSCALL"), count_width = strlen("CALLS");

	array_for_each(call, calls) {
		name_width = MAX(name_width, (int)strlen((*call)->name));
		count_width =
			MAX(count_width, (int)strlen(format_count((*call)->latency.count).text));
	}
	fprintf(output->file, "\n%-*s  %*s%9s%9s%9s%9s   ERRORS\n", name_width, "SYSCALL",
		count_width, "CALLS", "TOTAL", "P50", "P99", "MAX");
	array_for_each(call, calls) {
		const struct histogram *latency = &(*call)->latency;
		const uint64_t times_ns[] = { latency->total_ns, histogram_percentile(latency, 50),
					      histogram_percentile(latency, 99), latency->max_ns };

		print_untrusted(output, (*call)->name);
		fprintf(output->file, "%*s", name_width - (int)strlen((*call)->name) + 2, "");
		print_padded(output, format_count(latency->count).text, count_width);
		for (size_t i = 0; i < COUNT_OF(times_ns); i++)
			print_padded(output, format_duration(times_ns[i], output->unicode).text, 9);
		print_errors(output, *call);
		fputc('\n', output->file);
	}
}

static void print_thread(const struct output *output, const char *comm,
			 const struct record_thread *thread)
{
	print_untrusted(output, comm);
	fprintf(output->file, " (pid %u", thread->pid);
	if (thread->container_pid != thread->pid)
		fprintf(output->file, ", %u inside", thread->container_pid);
	fputc(')', output->file);
}

static void print_slow_call(const struct output *output, const struct slow_call *call)
{
	print_padded(output, format_duration(call->facts.duration_ns, output->unicode).text, 9);
	fputs("  ", output->file);
	print_untrusted(output, call->facts.name);
	fputs(*call->facts.error ? " = " : "", output->file);
	print_untrusted(output, call->facts.error);
	fprintf(output->file, ", until %.3f s, in ", (double)call->end_ns / NS_PER_SECOND);
	print_thread(output, call->stack->comm, &call->facts.sample.thread);
	fputc('\n', output->file);
}

/* Calls from one place share a stack, which follows them, innermost frame first. */
static void print_slow_calls(const struct output *output, const struct trace *trace,
			     const struct slow_calls *slow)
{
	cleanup(labels_release) struct labels labels = { .code = &trace->code, .reserved = "" };
	size_t shown = MIN(slow->calls.count, MAX_SLOW_CALLS_SHOWN);
	const struct slow_call *calls = slow->calls.items;
	bool is_printed[MAX_SLOW_CALLS_SHOWN] = {};

	for (size_t first = 0; first < shown; first++) {
		if (is_printed[first])
			continue;
		fputs(first ? "\n" : "\nSlow calls\n", output->file);
		for (size_t i = first; i < shown; i++) {
			if (calls[i].stack == calls[first].stack) {
				print_slow_call(output, &calls[i]);
				is_printed[i] = true;
			}
		}

		const label_list *stack = labels_of_stack(&labels, calls[first].stack);

		for (size_t i = stack->count - 1; i > 0; i--)
			fprintf(output->file, "%13s%s\n", "", stack->items[i]);
	}
	if (slow->stacks.samples > shown)
		fprintf(output->file,
			"\nThese are the slowest %zu of %s; --format json has up to %s.\n", shown,
			format_count(slow->stacks.samples).text, format_count(MAX_SLOW_CALLS).text);
}

struct waiting_group {
	const struct waiting_call *oldest;
	uint64_t others;
};

/* A pool's threads all wait in the same call, so they share a line. */
static void print_waiting(const struct output *output, const char *title,
			  const waiting_calls *calls)
{
	cleanup(table_clear) struct table groups = {};
	size_t lines = 0;

	array_for_each(call, calls) {
		if (call->age_ns < MIN_WAITING_NS)
			break;

		cleanup_free char *key = must_format("%s %s", call->name, call->thread.comm);
		struct waiting_group *group =
			table_find_or_add(&groups, key, strlen(key), sizeof(*group));

		group->others += group->oldest != NULL;
		group->oldest = group->oldest ?: call;
	}
	table_for_each(struct waiting_group, group, &groups) {
		const struct waiting_call *call = group->oldest;

		if (lines == MAX_WAITING_LINES) {
			fprintf(output->file, "%s: %zu more, in --format json\n", title,
				table_count(&groups) - lines);
			break;
		}
		fprintf(output->file, "%s%s: ", lines++ ? "" : "\n", title);
		print_untrusted(output, call->name);
		fprintf(output->file, ", %s%s, in ", call->before_trace ? "at least " : "",
			format_duration(call->age_ns, output->unicode).text);
		print_thread(output, call->thread.comm, &call->thread);
		if (group->others)
			fprintf(output->file, " and %s more thread%s",
				format_count(group->others).text, plural(group->others));
		fputc('\n', output->file);
	}
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	syscall_list calls = syscalls_sorted(&target->syscalls);
	uint64_t total_ns = 0, errors = 0;
	char *top = calls.count ? must_copy_string(calls.items[0]->name) : NULL;

	(void)trace;
	array_for_each(call, &calls) {
		total_ns += (*call)->latency.total_ns;
		errors += tally_total(&(*call)->errors);
	}
	array_free(&calls);
	return (struct compared){ total_ns,
				  { format_count(target->syscalls.count),
				    format_duration(total_ns, output->unicode),
				    format_count(errors) },
				  top };
}

void view_syscalls_text(const struct trace *trace, const struct output *output)
{
	print_comparison(
		output, trace,
		&(struct comparison){ { "CALLS", "TOTAL", "ERRORS" }, "MOST TIME IN", summarize });
	trace_for_each_target(target, trace) {
		syscall_list calls = syscalls_sorted(&target->syscalls);

		print_target_heading(output, trace, target, target->syscalls.count, "call");
		if (calls.count)
			print_table(output, &calls);
		print_slow_calls(output, trace, &target->slow_calls);
		array_for_each(call, &calls) {
			fputc('\n', output->file);
			print_untrusted(output, (*call)->name);
			fputc('\n', output->file);
			print_histogram(output, &(*call)->latency);
		}
		print_advice(output, target);
		print_waiting(output, "Returned, but began before the trace",
			      &target->syscalls.began_earlier);
		print_waiting(output, "Still waiting", &target->syscalls.in_flight);
		array_free(&calls);
	}
	if (table_count(&trace->lost))
		fputc('\n', output->file);
	print_closing(output, trace);
}
