#include "view/text.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

#define MAX_ADVICE_LINES 5
#define MAX_GAP_LINES 3
#define MAX_BAR_WIDTH 40

const struct output *capture_output(struct captured *captured, const struct output *like)
{
	captured->output = *like;
	captured->output.colour = false;
	captured->output.file = must(open_memstream(&captured->text, &captured->size));
	return &captured->output;
}

char *captured_text(struct captured *captured)
{
	fclose(captured->output.file);
	return captured->text;
}

void print_style(const struct output *output, enum style style)
{
	if (output->colour)
		fprintf(output->file, "\033[%dm", style);
}

void print_untrusted(const struct output *output, const char *bytes)
{
	cleanup_free char *text = text_as_printable(bytes, "");

	fputs(text, output->file);
}

void print_padded(const struct output *output, const char *text, int width)
{
	int padding = MAX(abs(width) - text_width(text), 0);

	fprintf(output->file, "%*s%s%*s", width > 0 ? padding : 0, "", text,
		width < 0 ? padding : 0, "");
}

void print_cell(const struct output *output, const char *bytes, int width)
{
	cleanup_free char *text = text_as_printable(bytes, "");
	bool fits = text_width(text) <= width;
	cleanup_free char *shown =
		must_format("%.*s%s", (int)text_fitting(text, width - !fits), text,
			    fits	      ? ""
			    : output->unicode ? "…"
					      : "~");

	print_padded(output, shown, -width);
}

void print_bar(const struct output *output, uint64_t value, uint64_t largest, int width)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	int steps = output->unicode ? 8 : 1;
	int length = value ? MAX((int)((double)value / largest * width * steps), 1) : 0;

	for (int i = 0; i < length / steps; i++)
		fputs(output->unicode ? "█" : "#", output->file);
	fputs(eighths[length % steps], output->file);
}

void print_identity(const struct output *output, const struct traced_target *target)
{
	char *const *strings = target->strings;
	cleanup_free char *short_id = must(strndup(strings[TARGET_ID], SHORT_ID_LENGTH));

	print_style(output, STYLE_BOLD);
	print_untrusted(output, strings[TARGET_NAME]);
	print_style(output, STYLE_PLAIN);
	if (target->container) {
		fprintf(output->file, " (pid %u, %u inside ", target->task.pid,
			target->task.container_pid);
		print_untrusted(output, target->container);
		fputs(")", output->file);
	} else if (*strings[TARGET_RUNTIME]) {
		fputs(" (", output->file);
		if (*strings[TARGET_POD] &&
		    strcmp(strings[TARGET_POD], strings[TARGET_NAME]) != 0) {
			print_untrusted(output, strings[TARGET_POD]);
			fputs(", ", output->file);
		}
		if (strcmp(strings[TARGET_ID], strings[TARGET_NAME]) != 0) {
			print_untrusted(output, short_id);
			fputs(", ", output->file);
		}
		print_untrusted(output, strings[TARGET_RUNTIME]);
		fputs(")", output->file);
	} else if (target->facts.pid &&
		   strtoul(strings[TARGET_ID], NULL, 10) == target->facts.pid) {
		fprintf(output->file, " (pid %u)", target->facts.pid);
	}
}

void print_why_empty(const struct output *output, const struct trace *trace,
		     const struct traced_target *target, const char *noun)
{
	const char *reason = trace_why_empty(trace, target);

	if (strcmp(reason, "lost") == 0)
		fprintf(output->file, "No %ss: any that it had were lost.\n", noun);
	else
		fprintf(output->file, "No %ss: it %s %s.\n", noun,
			target->state == TARGET_ENDED ? "has" : "was", reason);
}

void print_target_title(const struct output *output, const struct trace *trace,
			const struct traced_target *target, uint64_t count, const char *noun)
{
	print_target_title_with(output, trace, target, count, noun, "");
}

void print_target_title_with(const struct output *output, const struct trace *trace,
			     const struct traced_target *target, uint64_t count, const char *noun,
			     const char *more)
{
	if (trace->from_ns || trace->targets.count > 1)
		fputc('\n', output->file);
	if (output->has_intervals)
		fprintf(output->file, "%s   ", format_clock("%T", trace_range(trace).to_ns).text);
	print_identity(output, target);
	fprintf(output->file, "   %s   %s %s%s",
		format_duration(trace->to_ns - trace->from_ns, output->unicode).text,
		format_count(count).text, noun, plural(count));
	print_untrusted(output, more);
	if (target->restarts)
		fprintf(output->file, "   %s restart%s", format_count(target->restarts).text,
			plural(target->restarts));
	if (target->state != TARGET_RUNNING)
		fprintf(output->file, "   %s", target_state_name(target->state));
	fputc('\n', output->file);
	if (target->command_line) {
		fputs("Command: ", output->file);
		print_untrusted(output, target->command_line);
		fputc('\n', output->file);
	}
}

void print_target_heading(const struct output *output, const struct trace *trace,
			  const struct traced_target *target, uint64_t count, const char *noun)
{
	print_target_title(output, trace, target, count, noun);
	if (!count)
		print_why_empty(output, trace, target, noun);
}

void print_advice(const struct output *output, const struct traced_target *target)
{
	tally_list sentences = tally_sorted(&target->advice);

	for (size_t i = 0; i < MIN(sentences.count, MAX_ADVICE_LINES); i++) {
		print_untrusted(output, sentences.items[i].name);
		fputc('\n', output->file);
	}
	if (sentences.count > MAX_ADVICE_LINES)
		fprintf(output->file, "%zu more such notes are in --format json.\n",
			sentences.count - MAX_ADVICE_LINES);
	array_free(&sentences);
}

const struct loss_cause loss_causes[] = {
	{ "ring_full", "events found the ring buffer full; raise --ring-size" },
	{ "map_full", "events found no room in the kernel's sums; raise --map-size" },
	{ "no_thread_state",
	  "events found no state for their thread: kernel memory was short, or Linux 6.1 withheld it" },
	{ "child_not_followed", "new threads could not be followed, for want of kernel memory" },
	{ "probe_skipped",
	  "probe runs were skipped by the kernel; some may have been bystanders'; if of system calls, see `ctbpf doctor`" },
	{ "cgroup_not_watched",
	  "new cgroups were not collected at once, so their containers count late or never" },
	{ "too_much_io", "pieces of block I/O found no room to be followed; raise --max-bios" },
	{ "too_many_targets", "containers were left out; raise --max-targets" },
	{ "unnamed_cgroup", "cgroups were gone before it was known whether they match" },
	{ "long_after_end", "results came long after their target had ended" },
	{ "damaged_chunk", "damaged parts of the recording were skipped" },
	{ "held_too_long", "events overflowed while their cgroup waited for a name" },
	{ "wait_without_stack", "waits ended after their stack had been forgotten" },
	{ "too_many_queries", "DNS queries found 65,536 others still waiting for a reply" },
	{ "endpoint_forgotten",
	  "sums came after the address that they are for had been forgotten" },
	{ "mapping_reports",
	  "reports of new code were dropped, so some frames have no name; raise --ring-size" },
	{},
};

static const char *explain_loss(const char *name)
{
	for (const struct loss_cause *cause = loss_causes; cause->name; cause++)
		if (strcmp(cause->name, name) == 0)
			return cause->explanation;
	return "events";
}

static void print_gaps(const struct output *output, const struct trace *trace)
{
	size_t count = 0;

	array_for_each(gap, &trace->gaps)
		if (trace_shows_gap(trace, gap) && count++ < MAX_GAP_LINES)
			fprintf(output->file, "Gap: nothing was recorded from %s (%s).\n",
				format_range(trace_gap_range(trace, gap)).text,
				format_duration(gap->length_ns, output->unicode).text);
	if (count > MAX_GAP_LINES)
		fprintf(output->file, "Gaps: %zu more are in --format json.\n",
			count - MAX_GAP_LINES);
}

void print_closing(const struct output *output, const struct trace *trace)
{
	print_losses(output, trace);
	fprintf(output->file, "Taken %s.\n", format_range(trace_range(trace)).text);
}

void print_losses(const struct output *output, const struct trace *trace)
{
	print_gaps(output, trace);
	table_for_each(uint64_t, count, &trace->lost) {
		print_style(output, STYLE_RED);
		fprintf(output->file, "Lost: %s %s (", format_count(*count).text,
			explain_loss(table_key(count)));
		print_untrusted(output, table_key(count));
		fputs(")", output->file);
		print_style(output, STYLE_PLAIN);
		fputc('\n', output->file);
	}
}

void print_histogram(const struct output *output, const struct histogram *histogram)
{
	uint64_t rows[BUCKET_COUNT / BUCKET_STEPS] = {}, largest = 0;
	size_t first = COUNT_OF(rows), last = 0;

	for (size_t bucket = 0; bucket < BUCKET_COUNT; bucket++) {
		size_t row = bucket / BUCKET_STEPS;

		if (!histogram_count_in(histogram, bucket))
			continue;
		rows[row] += histogram_count_in(histogram, bucket);
		largest = MAX(largest, rows[row]);
		first = MIN(first, row);
		last = row;
	}

	int count_width = MAX(text_width(format_count(largest).text), 5);
	int bar_width = MIN(MAX(output->width - count_width - 25, 1), MAX_BAR_WIDTH);

	for (size_t row = first; row <= last; row++) {
		/* Three or more empty rows become one. */
		size_t end = row + 1;

		while (end < last && !rows[row] && !rows[end])
			end++;
		if (end - row < 3)
			end = row + 1;
		print_padded(output,
			     format_duration(bucket_low(row * BUCKET_STEPS), output->unicode).text,
			     9);
		fputs(" .. ", output->file);
		print_padded(
			output,
			format_duration(bucket_high(end * BUCKET_STEPS - 1), output->unicode).text,
			7);
		fprintf(output->file, "  %*s%s", count_width, format_count(rows[row]).text,
			rows[row] ? "  " : "");
		print_bar(output, rows[row], largest, bar_width);
		fputc('\n', output->file);
		row = end - 1;
	}
}
