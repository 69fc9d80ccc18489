#include <math.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "view/diff_view.h"
#include "view/text.h"

#define MAX_CHANGES 10
#define MAX_UNMATCHED 8
#define CELL_WIDTH 10

const char *const when_names[WHEN_COUNT] = { "before", "after" };
const char *const basis_names[] = {
	[PER_SECOND] = "second", [PER_REQUEST] = "request", [PER_EVENT] = "call"
};

const struct measure_words measure_words[MEASURE_KIND_COUNT] = {
	[MEASURE_FUNCTION] = { "function", "profile" },
	[MEASURE_PEER] = { "peer", "net-latency" },
	[MEASURE_WAIT] = { "wait in", "offcpu" },
	[MEASURE_QUEUE] = { "wait for a CPU:", "runq-latency" },
	[MEASURE_CALL] = { "call", "syscall-latency" },
	[MEASURE_DISK] = { "disk", "block-latency" },
	[MEASURE_LISTENER] = { "requests on", "net-latency" },
	[MEASURE_COUNTER] = { "counter", "stat" },
};

static struct short_text format_amount(const struct change *change, double amount, bool unicode)
{
	struct short_text text = change->measure->is_count
					 ? format_count(llround(amount))
					 : format_duration(llround(amount), unicode);

	if (change->measure->is_count && amount < 100)
		snprintf(text.text, sizeof(text.text), "%.3g", amount);
	return text;
}

static void print_change(const struct change *change, const struct output *output)
{
	double before = change->values[BEFORE], after = change->values[AFTER];
	cleanup_free char *difference =
		must_format("%c%s", after > before ? '+' : '-',
			    format_amount(change, fabs(after - before), output->unicode).text);
	cleanup_free char *ratio =
		!before		       ? must_copy_string("new")
		: after >= 10 * before ? must_format("%.0fx", after / before)
				       : must_format("%+.0f%%", (after - before) / before * 100);

	print_style(output, after > before ? STYLE_RED : STYLE_GREEN);
	print_padded(output, difference, CELL_WIDTH);
	fprintf(output->file, " %6s", ratio);
	print_style(output, STYLE_PLAIN);
	print_padded(output, format_amount(change, before, output->unicode).text, CELL_WIDTH);
	print_padded(output, format_amount(change, after, output->unicode).text, CELL_WIDTH);
	fprintf(output->file, "  %-8s %s ", basis_names[change->basis],
		measure_words[change->measure->kind].noun);
	print_untrusted(output, change->measure->name);
	fputc('\n', output->file);
}

static void print_name(const struct pair *pair, enum when when, const struct output *output)
{
	print_untrusted(output, pair->sides[when].identity.strings[TARGET_NAME]);
	if (pair->counts[when] > 1)
		fprintf(output->file, " (the sum of %zu)", pair->counts[when]);
}

static void print_traffic(const struct pair *pair, const struct output *output)
{
	for (enum when when = 0; when < WHEN_COUNT; when++) {
		const struct measured *side = &pair->sides[when];
		double requests = series_total(&side->requests);

		fprintf(output->file, "%s%.1f requests a second%s", when ? ", then " : "   ",
			requests / MAX(series_total(&side->seconds), 1e-9), requests ? " of " : "");
		if (requests)
			fputs(format_duration(series_total(&side->requests_ns) / requests,
					      output->unicode)
				      .text,
			      output->file);
	}
}

void print_pair(const struct pair *pair, const struct output *output)
{
	size_t count = 0;

	print_style(output, STYLE_BOLD);
	print_name(pair, AFTER, output);
	print_style(output, STYLE_PLAIN);
	if (pair->counts[BEFORE] != pair->counts[AFTER] ||
	    strcmp(pair->sides[BEFORE].identity.strings[TARGET_NAME],
		   pair->sides[AFTER].identity.strings[TARGET_NAME]) != 0) {
		fputs(", which was ", output->file);
		print_name(pair, BEFORE, output);
	}
	if (series_total(&pair->sides[BEFORE].requests) ||
	    series_total(&pair->sides[AFTER].requests))
		print_traffic(pair, output);
	if (!pair_has_changed(pair)) {
		fputs("\nThere is no clear change.\n", output->file);
		return;
	}
	fprintf(output->file, "\n%*s %6s%*s%*s  %-8s %s\n", CELL_WIDTH, "CHANGE", "", CELL_WIDTH,
		"BEFORE", CELL_WIDTH, "AFTER", "FOR EACH", "WHAT");
	array_for_each(change, &pair->changes)
		if (change->is_clear && count++ < MAX_CHANGES)
			print_change(change, output);
	if (count > MAX_CHANGES)
		fprintf(output->file, "%zu smaller changes are in --format json.\n",
			count - MAX_CHANGES);
}

void print_unmatched(const struct diff *diff, const struct output *output)
{
	for (enum when when = 0; when < WHEN_COUNT; when++) {
		size_t count = 0;

		table_for_each(struct measured, measured, &diff->sides[when].targets) {
			if (diff_pair_of(diff, when, &measured->identity) ||
			    count++ >= MAX_UNMATCHED)
				continue;

			cleanup_free char *name = target_full_name(&measured->identity);

			if (count == 1)
				fprintf(output->file,
					"Only %s, and so not compared: ", when_names[when]);
			fputs(count > 1 ? ", " : "", output->file);
			print_untrusted(output, name);
		}
		if (count > MAX_UNMATCHED)
			fprintf(output->file, " and %zu more", count - MAX_UNMATCHED);
		fputs(count ? ".\n" : "", output->file);
	}
}

void print_diff_sides(const struct shown_diff *shown, const struct output *output)
{
	for (enum when when = 0; when < WHEN_COUNT; when++) {
		fprintf(output->file, "%s %s, in ", when ? "After: " : "Before:",
			format_range(trace_range(shown->wholes[when])).text);
		print_untrusted(output, shown->paths[when]);
		fputc('\n', output->file);
		print_losses(output, shown->wholes[when]);
	}
}

void view_diff_text(const struct shown_diff *shown, const struct output *output)
{
	array_for_each(pair, &shown->diff->pairs) {
		print_pair(*pair, output);
		fputc('\n', output->file);
	}
	print_unmatched(shown->diff, output);
	print_diff_sides(shown, output);
}
