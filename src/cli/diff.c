#include <errno.h>

#include "base/cleanup.h"
#include "cli/destination.h"
#include "cli/options.h"
#include "cli/pages.h"
#include "cli/progress.h"
#include "cli/report_choices.h"
#include "view/diff_stacks.h"

/* With room for the slices that gaps add. */
#define SLICES 24

struct comparing {
	struct invocation *invocation;
	struct reading readings[WHEN_COUNT];
	struct trace wholes[WHEN_COUNT];
	struct diff diff;
	struct shown_diff shown;
	unsigned int kinds;
	struct destination destination;
};

static void release(struct comparing *comparing)
{
	diff_release(&comparing->diff);
	for (enum when when = 0; when < WHEN_COUNT; when++) {
		trace_release(&comparing->wholes[when]);
		reading_close(&comparing->readings[when]);
	}
	destination_close(&comparing->destination);
}

static int check_arguments(const struct invocation *invocation, struct error *err)
{
	char *const *paths = invocation->arguments;
	bool has_ranges = options_has(invocation, "before") && options_has(invocation, "after");

	if (!paths[0] || (!paths[1] && !has_ranges))
		return error_set(
			err, STATUS_USAGE,
			"diff takes two recordings; or one, with both --before FROM..TO and --after FROM..TO");
	if (paths[1] && paths[2])
		return error_set(err, STATUS_USAGE, "diff takes two recordings, and got '%s' too",
				 paths[2]);
	return STATUS_OK;
}

static int open_side(struct comparing *comparing, enum when when, struct error *err)
{
	struct invocation *invocation = comparing->invocation;
	struct reading *reading = &comparing->readings[when];
	const char *path = invocation->arguments[when] ?: invocation->arguments[BEFORE];
	const struct moments *own = when == BEFORE ? &invocation->before : &invocation->after;
	struct moments range = { own->from ?: invocation->range.from,
				 own->to ?: invocation->range.to };

	comparing->shown.paths[when] = path;
	comparing->shown.wholes[when] = &comparing->wholes[when];
	return reading_open(reading, path, &range, invocation, err) ?: report_choose_view(reading, invocation, err) ?: report_choose_records(reading, NULL, invocation, err);
}

static bool both_have(const struct comparing *comparing, const struct command *view)
{
	return reading_has_view(&comparing->readings[BEFORE], view) &&
	       reading_has_view(&comparing->readings[AFTER], view);
}

static int choose_kinds(struct comparing *comparing, struct error *err)
{
	const struct invocation *invocation = comparing->invocation;
	uint32_t wanted = invocation->chosen.count ? invocation->command->probes : UINT32_MAX;

	for (int kind = 0; kind < MEASURE_KIND_COUNT; kind++) {
		const struct command *view = command_named(measure_words[kind].view);

		if (view->probes & wanted & comparing->readings[BEFORE].choices.probes &
			    comparing->readings[AFTER].choices.probes &&
		    both_have(comparing, view))
			comparing->kinds |= 1U << kind;
	}
	if (!comparing->kinds)
		return error_set(
			err, STATUS_FAILURE,
			"the two have no view in common; record both with the same --with");
	if (invocation->format == FORMAT_SVG &&
	    !(comparing->kinds & (1U << MEASURE_FUNCTION | 1U << MEASURE_WAIT)))
		return error_set(
			err, STATUS_USAGE,
			"a flame graph needs stacks, which only profile, offcpu and why have");
	return STATUS_OK;
}

static void warn_of_filters(const struct comparing *comparing, uint32_t probes)
{
	const struct filters *before = &comparing->readings[BEFORE].trunk.filters,
			     *after = &comparing->readings[AFTER].trunk.filters;
	cleanup_free char *earlier = filters_text(before, probes),
			  *later = filters_text(after, probes);
	cleanup_free char *warning = must_format(
		"the two were recorded with different filters, so a change may only be what one left out: %s before, and %s after",
		*earlier	    ? earlier
		: before->are_known ? "none"
				    : "unknown",
		*later		   ? later
		: after->are_known ? "none"
				   : "unknown");

	if (!filters_are_same(before, after, probes))
		print_notice(warning);
}

static bool add_slice(void *side, const struct trace *trace)
{
	side_add(side, trace);
	return true;
}

static int measure(struct comparing *comparing, enum when when, struct error *err)
{
	struct reading *reading = &comparing->readings[when];
	struct side *side = &comparing->diff.sides[when];
	struct replay_choices choices = reading->choices;

	side->kinds = comparing->kinds;
	side->has_why = both_have(comparing, &why_command);
	choices.interval_ns = reading_duration_ns(reading) / SLICES + 1;
	return reading_complete(reading, err)
		       ?: reading_play(reading, &choices, &comparing->wholes[when], add_slice,
				       side);
}

static int add_stacks(struct comparing *comparing, struct diff_stacks *stacks)
{
	int result = 0;

	for (enum when when = 0; !result && when < WHEN_COUNT; when++) {
		struct reading *reading = &comparing->readings[when];
		cleanup(trace_release) struct trace trace = {};

		result = reading_play(reading, &reading->choices, &trace, NULL, NULL);
		diff_stacks_add(stacks, &comparing->diff, when, &trace);
	}
	progress_clear();
	return result;
}

static int show(struct comparing *comparing, const struct output *output)
{
	enum format format = comparing->invocation->format;
	bool has_functions = comparing->kinds & 1U << MEASURE_FUNCTION,
	     has_waits = comparing->kinds & 1U << MEASURE_WAIT;
	cleanup(diff_stacks_release) struct diff_stacks cpu = {};
	cleanup(diff_stacks_release) struct diff_stacks waits = { .is_of_waits = true };

	progress_clear();
	if (format <= FORMAT_JSON) {
		(format == FORMAT_JSON ? view_diff_json : view_diff_text)(&comparing->shown,
									  output);
		return 0;
	}

	int result = (has_functions ? add_stacks(comparing, &cpu) : 0)
			     ?: has_waits && (format == FORMAT_HTML || !has_functions)
				? add_stacks(comparing, &waits)
				: 0;

	if (result == 0 && format == FORMAT_SVG)
		view_diff_svg(has_functions ? &cpu : &waits, &comparing->shown, output);
	else if (result == 0)
		result = page_of_diff(comparing->readings, &comparing->shown, &cpu, &waits, output);
	return result;
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(release) struct comparing comparing = { .invocation = invocation,
							.shown.diff = &comparing.diff };
	struct output *output = &comparing.destination.output;
	int status = check_arguments(invocation, err) ?: open_side(&comparing, BEFORE, err) ?: open_side(&comparing, AFTER, err) ?: choose_kinds(&comparing, err);

	if (status)
		return status;
	if (destination_open(&comparing.destination, invocation, err) < 0 ||
	    measure(&comparing, BEFORE, err) < 0 || measure(&comparing, AFTER, err) < 0)
		return STATUS_FAILURE;
	output->command = diff_command.name;
	if (!invocation->chosen.count)
		output->probes = comparing.readings[BEFORE].choices.probes &
				 comparing.readings[AFTER].choices.probes;
	warn_of_filters(&comparing, output->probes);
	diff_compare(&comparing.diff);
	if (!comparing.diff.pairs.count)
		return error_set(
			err, STATUS_FAILURE,
			"no container has the same name or image in both; leave one in each with --exclude, or with a pattern for --container");
	return destination_claim(&comparing.destination, err) < 0 || show(&comparing, output) < 0 ||
			       destination_flush(&comparing.destination, err) < 0
		       ? STATUS_FAILURE
		       : STATUS_OK;
}

const struct command diff_command = {
	.name = "diff",
	.summary = "What changed between two recordings, or two times of one?",
	.example = "monday.rec tuesday.rec --container web -o change.svg",
	.arguments = "BEFORE AFTER",
	.option_groups = OPTIONS_DIFF | OPTIONS_REPORT | OPTIONS_OUTPUT,
	.run = run,
	.other_formats = 1U << FORMAT_SVG | 1U << FORMAT_HTML,
};
