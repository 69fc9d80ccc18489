/* A column has the largest value of its slices, so that no spike is averaged away. */
#include <math.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/parse.h"
#include "view/next_command.h"
#include "view/text.h"
#include "view/timeline_view.h"

#define SCREEN_ROWS 23
#define LABEL_WIDTH 14
#define PEAK_WIDTH 11
#define MIN_COLUMNS 20
#define MAX_COLUMNS 160
#define MAX_EVENTS 4
#define TICK_COLUMNS 15
#define LONG_RANGE_NS (6 * NS_PER_SECOND * 3600)

enum series_unit {
	IN_CPUS,
	IN_TIME_A_SECOND,
	IN_COUNT_A_SECOND,
	IN_TIME,
};

struct series {
	const char *label;
	enum probe_kind probe;
	enum series_unit unit;
	uint64_t (*value)(const struct point *point);
	bool is_only_without_why;
};

#define READER(name, expression)                        \
	static uint64_t name(const struct point *point) \
	{                                               \
		return expression;                      \
	}

READER(running_of, point->parts_ns[PART_RUNNING])
READER(requests_of, point->requests)
READER(p99_of, point->p99_ns)
READER(calls_of, point->calls)
READER(disk_of, point->disk_ns)
READER(blocked_of, point->blocked_ns)

static const struct series all_series[] = {
	{ "CPU", PROBE_PROFILE, IN_CPUS, running_of, false },
	{ "held up", PROBE_RUNQ, IN_TIME_A_SECOND, point_held_up_ns, false },
	{ "requests", PROBE_NET, IN_COUNT_A_SECOND, requests_of, false },
	{ "p99", PROBE_NET, IN_TIME, p99_of, false },
	{ "system calls", PROBE_SYSCALL, IN_COUNT_A_SECOND, calls_of, false },
	{ "disk time", PROBE_BLOCK, IN_TIME_A_SECOND, disk_of, true },
	{ "blocked", PROBE_OFFCPU, IN_TIME_A_SECOND, blocked_of, true },
};
static const struct series load_series = { "load", PROBE_COUNT, IN_TIME_A_SECOND, point_load_ns,
					   false };

struct chart {
	const struct timeline *timeline;
	const struct output *output;
	struct time_range range;
	int columns;
	bool is_recorded[MAX_COLUMNS];
};

struct columns {
	int first, last;
};

static double position_of(const struct chart *chart, uint64_t time_ns)
{
	return (double)(MIN(MAX(time_ns, chart->range.from_ns), chart->range.to_ns) -
			chart->range.from_ns) /
	       MAX(chart->range.to_ns - chart->range.from_ns, 1) * chart->columns;
}

/* Those whose middles it covers, or else the one that it lies in. */
static struct columns columns_of(const struct chart *chart, uint32_t slice)
{
	struct time_range range = chart->timeline->slices.items[slice].range;
	double from = position_of(chart, range.from_ns), to = position_of(chart, range.to_ns);
	int middle = MIN((int)((from + to) / 2), chart->columns - 1);

	return (struct columns){ MIN((int)lround(from), middle), MAX((int)lround(to) - 1, middle) };
}

static void print_peak(const struct output *output, enum series_unit unit, double peak)
{
	if (unit == IN_CPUS)
		fprintf(output->file, " %.2f CPU\n", peak / NS_PER_SECOND);
	else if (unit == IN_COUNT_A_SECOND)
		fprintf(output->file, " %s/s\n", format_count(llround(peak)).text);
	else
		fprintf(output->file, " %s%s\n", format_duration(peak, output->unicode).text,
			unit == IN_TIME ? "" : "/s");
}

static void print_series(const struct chart *chart, const struct track *track,
			 const struct series *series, const char *label)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { "_", ".", ":", "-", "=", "+", "*", "#" };
	const struct output *output = chart->output;
	const int highest = COUNT_OF(blocks) - 1;
	double values[MAX_COLUMNS] = {}, peak = 0;
	bool is_there[MAX_COLUMNS] = {};

	array_for_each(point, &track->points) {
		struct columns columns = columns_of(chart, point->slice);
		double value = series->value(point);

		/* The stub at a recording's end would make much of one event. */
		if (series->unit != IN_TIME)
			value *= (double)NS_PER_SECOND /
				 MAX(chart->timeline->slices.items[point->slice].duration_ns,
				     chart->timeline->slices.items->duration_ns / 4);
		peak = MAX(peak, value);
		for (int column = columns.first; column <= columns.last; column++) {
			values[column] = MAX(values[column], value);
			is_there[column] = true;
		}
	}
	print_cell(output, label, LABEL_WIDTH - 1);
	fputc(' ', output->file);
	for (int column = 0; column < chart->columns; column++) {
		size_t level = values[column] ? llround(values[column] / peak * highest) : 0;

		fputs(!chart->is_recorded[column] ? "?"
		      : !is_there[column]	  ? " "
						  : (output->unicode ? blocks : plain)[level],
		      output->file);
	}
	print_peak(output, series->unit, peak);
}

static bool has_marks(const struct track *track)
{
	return track->spikes.count || track->restarts || track->oom_kills;
}

static void print_marks(const struct chart *chart, const struct track *track)
{
	char marks[MAX_COLUMNS] = {};
	int length = 0;

	memset(marks, ' ', sizeof(marks));
	array_for_each(point, &track->points) {
		struct columns columns = columns_of(chart, point->slice);

		for (int column = columns.first; point->is_spike && column <= columns.last;
		     column++)
			marks[column] = marks[column] == ' ' ? '^' : marks[column];
		if (point->oom_kills)
			marks[columns.first] = 'K';
		/* A kill is often followed by a restart at once, and both must show. */
		if (point->restarts)
			marks[columns.first + (marks[columns.first] == 'K' &&
					       columns.first + 1 < chart->columns)] = 'R';
	}
	for (int column = 0; column < chart->columns; column++)
		length = marks[column] == ' ' ? length : column + 1;
	print_style(chart->output, STYLE_RED);
	fprintf(chart->output->file, "%*s%.*s", LABEL_WIDTH, "", length, marks);
	print_style(chart->output, STYLE_PLAIN);
	fputc('\n', chart->output->file);
}

static const char *clock_format(const struct chart *chart)
{
	return chart->range.to_ns - chart->range.from_ns > LONG_RANGE_NS ? "%m-%d %R" : "%T";
}

static void print_axis(const struct chart *chart)
{
	uint64_t length_ns = chart->range.to_ns - chart->range.from_ns;

	fprintf(chart->output->file, "%*s", LABEL_WIDTH, "");
	for (int column = 0; column < chart->columns; column += TICK_COLUMNS)
		fprintf(chart->output->file, "|%-*s",
			column + TICK_COLUMNS < chart->columns ? TICK_COLUMNS - 1 : 0,
			format_clock(clock_format(chart),
				     chart->range.from_ns +
					     scaled(length_ns, column, chart->columns))
				.text);
	fputc('\n', chart->output->file);
}

static bool is_shown(const struct timeline *timeline, const struct series *series)
{
	return timeline_has(timeline, series->probe) &&
	       !(timeline->has_why && series->is_only_without_why);
}

static void print_in_full(const struct chart *chart, const struct track *track)
{
	print_identity(chart->output, &track->identity);
	fputc('\n', chart->output->file);
	for (const struct series *series = all_series; series < all_series + COUNT_OF(all_series);
	     series++)
		if (is_shown(chart->timeline, series) &&
		    (series->probe != PROBE_NET || track->has_requests))
			print_series(chart, track, series, series->label);
	if (has_marks(track))
		print_marks(chart, track);
}

static const struct series *main_series(const struct timeline *timeline)
{
	const uint32_t loads = PROBE_BIT(PROBE_PROFILE) | PROBE_BIT(PROBE_RUNQ) |
			       PROBE_BIT(PROBE_NET) | PROBE_BIT(PROBE_BLOCK);

	for (size_t i = 0; !(timeline->probes & loads) && i < COUNT_OF(all_series); i++)
		if (is_shown(timeline, &all_series[i]))
			return &all_series[i];
	return &load_series;
}

static void print_in_brief(const struct chart *chart, int rows)
{
	const struct timeline *timeline = chart->timeline;
	const struct series *series = main_series(timeline);
	size_t shown = 0;

	fprintf(chart->output->file, "%s of each target, worst first:\n",
		series == &load_series ? "Work, waiting and requests' time" : series->label);
	for (rows -= 2; shown < timeline->worst_first.count; shown++) {
		const struct track *track = timeline->worst_first.items[shown];
		cleanup_free char *name = target_full_name(&track->identity);

		if ((rows -= 1 + has_marks(track)) < 0 && shown)
			break;
		print_series(chart, track, series, name);
		if (has_marks(track))
			print_marks(chart, track);
	}
	if (shown < timeline->worst_first.count)
		fprintf(chart->output->file, "and %zu more; choose one with --container\n",
			timeline->worst_first.count - shown);
}

static void print_event(const struct chart *chart, const struct track *track, char mark,
			struct time_range range, const char *text)
{
	cleanup_free char *name = target_full_name(&track->identity);
	cleanup_free char *line = must_format(
		"%c %s to %s  %s%s%s", mark,
		format_clock(strcmp(clock_format(chart), "%T") ? "%m-%d %T" : "%T", range.from_ns)
			.text,
		format_clock("%T", range.to_ns).text,
		chart->timeline->worst_first.count > 1 ? name : "",
		chart->timeline->worst_first.count > 1 ? ": " : "", text);
	struct captured cell;

	print_cell(capture_output(&cell, chart->output), line,
		   LABEL_WIDTH + chart->columns + PEAK_WIDTH);

	cleanup_free char *fitted = captured_text(&cell);

	fprintf(chart->output->file, "%s\n", trim(fitted));
}

/* Kills first, since they are the rarest. */
static void print_events(const struct chart *chart)
{
	const struct timeline *timeline = chart->timeline;
	size_t count = 0;

	array_for_each(track, &timeline->worst_first)
		array_for_each(point, &(*track)->points)
			if (point->oom_kills && count++ < MAX_EVENTS)
				print_event(chart, *track, 'K',
					    timeline->slices.items[point->slice].range,
					    "OOM kill of a process");
	array_for_each(track, &timeline->worst_first) {
		array_for_each(spike, &(*track)->spikes) {
			cleanup_free char *text =
				must_format("spike%s%s", spike->rule ? ". " : "",
					    spike->rule ? spike->rule->meaning : "");

			if (spike->rule != &oom_rule && count++ < MAX_EVENTS)
				print_event(chart, *track, '^', spike->range, text);
		}
		array_for_each(point, &(*track)->points)
			if (point->restarts && count++ < MAX_EVENTS)
				print_event(chart, *track, 'R',
					    timeline->slices.items[point->slice].range, "restart");
	}
	if (count > MAX_EVENTS)
		fprintf(chart->output->file,
			"and %zu more spikes (^), restarts (R) or OOM kills (K)\n",
			count - MAX_EVENTS);
	if (!count)
		fprintf(chart->output->file, "No spike%s.\n",
			timeline->has_why ? ", restart or OOM kill" : " or restart");
}

/* What follows the chart. The caller frees it. */
static char *spell_ending(struct chart chart, const struct trace *whole)
{
	const struct track *worst = *chart.timeline->worst_first.items;
	struct captured ending;

	chart.output = capture_output(&ending, chart.output);
	print_axis(&chart);
	print_events(&chart);
	if (worst->spikes.count) {
		cleanup_free char *next = report_command_for(
			chart.output->origin,
			chart.timeline->has_why
				? "why"
				: table_key(table_first(&chart.output->origin->views)),
			&worst->identity, worst->spikes.items->range);

		fputs("Next: ", chart.output->file);
		print_untrusted(chart.output, next);
		fputc('\n', chart.output->file);
	}
	print_closing(chart.output, whole);
	return captured_text(&ending);
}

static int count_rows(const char *text, int width)
{
	int rows = 0;

	for (const char *end; (end = strchr(text, '\n')); text = end + 1)
		rows += 1 + (end - text - 1) / width;
	return rows;
}

void view_timeline_text(const struct timeline *timeline, const struct trace *whole,
			const struct output *output)
{
	struct chart chart = { timeline, output, trace_range(whole),
			       .columns = MIN(
				       MAX(output->width - LABEL_WIDTH - PEAK_WIDTH, MIN_COLUMNS),
				       MAX_COLUMNS) };

	if (!timeline->worst_first.count) {
		fputs("No container ran then.\n", output->file);
		print_closing(output, whole);
		return;
	}
	for (uint32_t slice = 0; slice < timeline->slices.count; slice++)
		for (struct columns at = columns_of(&chart, slice); at.first <= at.last; at.first++)
			chart.is_recorded[at.first] = true;

	cleanup_free char *ending = spell_ending(chart, whole);

	if (timeline->worst_first.count == 1)
		print_in_full(&chart, *timeline->worst_first.items);
	else
		print_in_brief(&chart, SCREEN_ROWS - count_rows(ending, output->width));
	fputs(ending, output->file);
}
