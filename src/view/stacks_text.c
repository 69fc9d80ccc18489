#include "view/stacks_text.h"

#include <fnmatch.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "view/call_tree.h"
#include "view/function_list.h"
#include "view/text.h"
#include "view/truncation.h"

#define MAX_FUNCTIONS 15
/* The tree shows what has at least this share of the samples. */
#define TREE_MIN_PERCENT 2
/* Of a longer run of calls with no branch, only those that tell most are shown. */
#define MAX_RUN 8
#define KEPT_OWN_CALLS 7
#define KEPT_KERNEL_CALLS 2

static void print_functions(const struct output *output, const struct profile *profile,
			    struct labels *labels)
{
	function_list functions = function_list_of(profile, labels);

	fprintf(output->file, "\n%6s  %6s  FUNCTION\n", "SELF", "TOTAL");
	for (size_t i = 0; i < MIN(functions.count, MAX_FUNCTIONS) && functions.items[i].self; i++)
		fprintf(output->file, "%6s  %6s  %s\n",
			format_percent(functions.items[i].self, profile->samples).text,
			format_percent(functions.items[i].total, profile->samples).text,
			functions.items[i].label);
	array_free(&functions);
}

static call_list shown_children(struct call_tree *tree, const struct call_node *node)
{
	return call_tree_children(tree, node, howmany(tree->total * TREE_MIN_PERCENT, 100));
}

/* Fills `run` with `first` and the single calls below it. Returns the children of the last. */
static call_list follow_run(struct call_tree *tree, const struct call_node *first, call_list *run)
{
	*array_add(run) = *first;
	for (;;) {
		call_list children = shown_children(tree, &run->items[run->count - 1]);

		if (children.count != 1)
			return children;
		*array_add(run) = children.items[0];
		array_free(&children);
	}
}

static bool is_of_kernel(const char *label)
{
	return strstr(label, KERNEL_SUFFIX);
}

/* The way into the kernel, and out through the scheduler, is the same for every call. */
static bool is_plumbing(const char *label)
{
	static const char *const patterns[] = {
		"entry_SYSCALL*", "do_syscall_*",    "*_sys_call_*",   "el0*",
		"do_el0*",	  "invoke_syscall*", "schedule_[[]k]", "__schedule*",
		"__bpf_trace_*",  "bpf_trace_run*",  "__traceiter_*",  "__switch_to*"
	};

	for (size_t i = 0; is_of_kernel(label) && i < COUNT_OF(patterns); i++)
		if (fnmatch(patterns[i], label, 0) == 0)
			return true;
	return false;
}

/* Its first call stands for the branch, and its last may have time of its own. */
static void drop_plumbing(call_list *run)
{
	size_t kept = 1;

	for (size_t i = 1; i < run->count; i++)
		if (!is_plumbing(run->items[i].label) ||
		    (i + 1 == run->count && !strstr(run->items[i].label, "schedule")))
			run->items[kept++] = run->items[i];
	run->count = kept;
}

/* The run's ends, the program's innermost functions, its system call, and where that led. */
static bool *choose_from_run(const call_list *run)
{
	bool *is_kept = must(calloc(run->count, sizeof(*is_kept)));
	size_t own = 0, kernel = 0, call = 0;

	for (size_t i = run->count; i-- > 0;) {
		const char *label = run->items[i].label;

		is_kept[i] = run->count <= MAX_RUN || !i;
		if (is_of_kernel(label)) {
			is_kept[i] |= kernel++ < KEPT_KERNEL_CALLS;
			call = i;
		} else {
			/* Code with no name tells less, and takes half a place. */
			own += *label == '[' ? 1 : 2;
			is_kept[i] |= own / 2 <= KEPT_OWN_CALLS;
		}
	}
	is_kept[call] = true;
	return is_kept;
}

/* Only a branch indents: a run of single calls stays in one column, or deep stacks would not fit.
 */
static void print_branch(const struct output *output, struct call_tree *tree,
			 const struct call_node *node, const char *indent, bool is_last)
{
	const char *stem = is_last ? "   " : output->unicode ? "│  " : "|  ";
	const char *fork = output->unicode ? (is_last ? "└─ " : "├─ ") : (is_last ? "`- " : "|- ");
	cleanup_free char *inner =
		indent ? must_format("%s%s", indent, stem) : must_copy_string("");
	call_list run = {}, children = follow_run(tree, node, &run);

	drop_plumbing(&run);

	cleanup_free bool *is_kept = choose_from_run(&run);

	for (size_t i = 0; i < run.count; i++) {
		size_t folded = 0;

		while (!is_kept[i + folded])
			folded++;
		if (folded > 1) {
			fprintf(output->file, "%6s  %s... %zu more\n", "", inner, folded);
			i += folded;
		}
		fprintf(output->file, "%6s  %s%s%s\n",
			format_percent(run.items[i].total, tree->total).text,
			i || !indent ? inner : indent, i || !indent ? "" : fork,
			run.items[i].label);
	}
	array_free(&run);
	for (size_t i = 0; i < children.count; i++)
		print_branch(output, tree, &children.items[i], inner, i + 1 == children.count);
	array_free(&children);
}

static void print_tree(const struct output *output, const struct profile *profile,
		       struct call_tree *tree)
{
	call_tree_add(tree, NULL, profile);
	call_tree_sort(tree);

	struct call_node root = call_tree_root(tree);
	call_list threads = shown_children(tree, &root);

	fprintf(output->file, "\n%6s  CALL TREE (callers first, from %d%%)", "TOTAL",
		TREE_MIN_PERCENT);
	array_for_each(thread, &threads) {
		fputc('\n', output->file);
		print_branch(output, tree, thread, NULL, true);
	}
	fputc('\n', output->file);
	array_free(&threads);
}

static void print_main_truncation(const struct output *output, const struct profile *profile)
{
	int most = STACK_WHOLE + 1;

	for (int end = most; end < STACK_END_COUNT; end++)
		if (profile->ends[end] > profile->ends[most])
			most = end;
	if (profile->ends[most])
		fprintf(output->file, " %s of stacks %s.",
			format_percent(profile->ends[most], profile->samples).text,
			truncations[most].explanation);
}

static void print_quality(const struct output *output, const struct trace *trace,
			  const struct traced_target *target, const struct profile *profile)
{
	struct profile_quality quality = profile_quality(profile, &trace->code);

	fprintf(output->file, "%s of stacks whole, %s of frames named, %s lost.",
		format_percent(quality.whole_samples, profile->samples).text,
		format_percent(quality.named_frames, quality.frames).text,
		table_count(&trace->lost) ? format_count(tally_total(&trace->lost)).text
					  : "nothing");
	print_main_truncation(output, profile);
	if (quality.least_named_file) {
		fputs(" Most unnamed frames are in ", output->file);
		print_untrusted(output, quality.least_named_file);
		fputs(", which lacks their symbols.", output->file);
	}
	fputc('\n', output->file);
	print_advice(output, target);
}

void print_stacks(const struct output *output, const struct trace *trace,
		  const struct traced_target *target, const struct profile *profile)
{
	cleanup(call_tree_release) struct call_tree tree = {
		.labels = { .code = &trace->code, .reserved = "", .merge_unnamed = true }
	};

	if (!profile->samples)
		return;
	print_functions(output, profile, &tree.labels);
	print_tree(output, profile, &tree);
	print_quality(output, trace, target, profile);
}

char *describe_top_function(const struct trace *trace, const struct profile *profile)
{
	cleanup(labels_release) struct labels labels = { .code = &trace->code,
							 .reserved = "",
							 .merge_unnamed = true };
	function_list functions = function_list_of(profile, &labels);
	char *top =
		functions.count
			? must_format("%s (%s)", functions.items->label,
				      format_percent(functions.items->self, profile->samples).text)
			: NULL;

	array_free(&functions);
	return top;
}

void print_stack_notes(const struct stack_view *view, const struct trace *trace,
		       const struct output *output)
{
	bool is_time = view->unit == UNIT_NANOSECONDS;

	if (!trace->targets.count)
		fputs("No running container matched.\n", output->file);
	trace_for_each_target(target, trace) {
		const struct profile *profile = view->stacks_of(target);

		print_untrusted(output, target->strings[TARGET_NAME]);
		fputs(": ", output->file);
		if (!profile->samples) {
			print_why_empty(output, trace, target, is_time ? "wait" : "sample");
			continue;
		}
		if (is_time)
			fprintf(output->file, "%s blocked, ",
				format_duration(profile->samples, output->unicode).text);
		else
			fprintf(output->file, "%s sample%s, ", format_count(profile->samples).text,
				plural(profile->samples));
		print_quality(output, trace, target, profile);
	}
	print_losses(output, trace);
}
