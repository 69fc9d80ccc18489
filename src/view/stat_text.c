#include <ctype.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/text.h"
#include "view/comparison.h"

#define VALUE_WIDTH 18
#define MAX_TITLE_LENGTH 11
/* A larger count would not fit a column of the comparison. */
#define MAX_COMPARED_COUNT 999999999

static const struct ratio {
	const char *dividend, *divisor;
	double factor;
	const char *unit;
} ratios[] = {
	{ "cycles", "task-clock", 1, " GHz" },
	{ "instructions", "cycles", 1, " instructions per cycle" },
	{ "instructions:u", "cycles:u", 1, " instructions per cycle" },
	{ "instructions:k", "cycles:k", 1, " instructions per cycle" },
	{ "branch-misses", "branches", 100, "% of branches" },
	{ "cache-misses", "cache-references", 100, "% of cache references" },
	{ "L1-dcache-load-misses", "L1-dcache-loads", 100, "% of those loads" },
	{ "LLC-load-misses", "LLC-loads", 100, "% of those loads" },
};

static struct short_text format_value(const struct counter *counter,
				      const struct estimate *estimate, bool unicode)
{
	if (!estimate->is_known)
		return counter->is_supported ? (struct short_text){ "not counted" }
					     : (struct short_text){ "unsupported" };
	return counter->is_time ? format_duration(estimate->value, unicode)
				: format_count(estimate->value);
}

static void print_meaning(const struct output *output, const struct trace *trace,
			  const struct traced_target *target, const struct counter *counter,
			  uint64_t value)
{
	double duration_ns = MAX(trace->to_ns - trace->from_ns, 1), ratio;

	for (size_t i = 0; i < COUNT_OF(ratios); i++) {
		if (strcmp(ratios[i].dividend, counter->name) == 0 &&
		    counts_ratio(&trace->counters, &target->counts, ratios[i].dividend,
				 ratios[i].divisor, &ratio)) {
			fprintf(output->file, "%.2f%s", ratio * ratios[i].factor, ratios[i].unit);
			return;
		}
	}
	ratio = value / duration_ns;

	double rate = ratio * NS_PER_SECOND;

	if (counter->is_time)
		fprintf(output->file, "%.3f CPUs", ratio);
	else if (rate < 100)
		fprintf(output->file, "%.1f a second", rate);
	else
		fprintf(output->file, "%s a second", format_count(MIN(rate, 1e18)).text);
}

static void print_counters(const struct output *output, const struct trace *trace,
			   const struct traced_target *target)
{
	int name_width = 0;

	array_for_each(counter, &trace->counters)
		name_width = MAX(name_width, (int)strlen(counter->name));
	fputc('\n', output->file);
	array_for_each(counter, &trace->counters) {
		struct estimate estimate =
			counts_estimate(&trace->counters, &target->counts, counter);
		const struct count *measured = &estimate.measured;

		print_padded(output, format_value(counter, &estimate, output->unicode).text,
			     VALUE_WIDTH);
		fputs("  ", output->file);
		print_untrusted(output, counter->name);
		fprintf(output->file, "%*s", name_width - (int)strlen(counter->name) + 3, "");
		if (estimate.is_known)
			print_meaning(output, trace, target, counter, estimate.value);
		else
			fputs(counter->is_supported ? "it never had its turn; ask for fewer events"
						    : "this machine has no such counter",
			      output->file);
		if (estimate.is_scaled)
			fprintf(output->file, "   (scaled from %s of the time)",
				format_percent(measured->running_ns, measured->enabled_ns).text);
		fputc('\n', output->file);
	}
}

/* The counter in a column of the comparison, or NULL. */
static const struct counter *compared_counter(const struct trace *trace, size_t column)
{
	array_for_each(counter, &trace->counters)
		if (counter->is_supported && column-- == 0)
			return counter;
	return NULL;
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	struct compared row = {};
	const struct counter *counter;
	double ipc;

	for (size_t i = 0; i < COMPARED_COLUMNS && (counter = compared_counter(trace, i)); i++) {
		struct estimate estimate =
			counts_estimate(&trace->counters, &target->counts, counter);

		row.weight = i ? row.weight : estimate.value;
		row.cells[i] = format_value(counter, &estimate, output->unicode);
		if (!counter->is_time && estimate.value > MAX_COMPARED_COUNT)
			snprintf(row.cells[i].text, sizeof(row.cells[i].text), "%.1f G",
				 estimate.value / 1e9);
	}
	if (counts_ratio(&trace->counters, &target->counts, "instructions", "cycles", &ipc))
		row.top = must_format("%.2f IPC", ipc);
	return row;
}

/* A long name loses its first words: context-switches becomes SWITCHES. */
static struct short_text title_of(const struct counter *counter)
{
	cleanup_free char *printable = text_as_printable(counter->name, "");
	struct short_text title = {};
	const char *name = printable;

	while (strlen(name) > MAX_TITLE_LENGTH && strchr(name, '-'))
		name = strchr(name, '-') + 1;
	for (size_t i = 0; i < MAX_TITLE_LENGTH && name[i]; i++)
		title.text[i] = isascii(name[i]) ? toupper(name[i]) : '?';
	return title;
}

void view_stat_text(const struct trace *trace, const struct output *output)
{
	struct comparison comparison = { .top_title = "", .summarize = summarize };
	struct short_text titles[COMPARED_COLUMNS];
	const struct counter *counter;

	for (size_t i = 0; i < COMPARED_COLUMNS && (counter = compared_counter(trace, i)); i++) {
		titles[i] = title_of(counter);
		comparison.titles[i] = titles[i].text;
	}
	print_comparison(output, trace, &comparison);
	trace_for_each_target(target, trace) {
		print_target_heading(output, trace, target, target->counts.count, "count");
		if (target->counts.count)
			print_counters(output, trace, target);
		print_advice(output, target);
	}
	if (table_count(&trace->lost))
		fputc('\n', output->file);
	print_closing(output, trace);
}
