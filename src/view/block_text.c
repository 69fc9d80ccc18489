#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "view/comparison.h"

static void print_row(const struct output *output, const struct block_summary *io, int device_width,
		      int count_width)
{
	const struct histogram *latency = &io->latency;
	const uint64_t times_ns[] = { latency->total_ns, histogram_percentile(latency, 50),
				      histogram_percentile(latency, 99), latency->max_ns };
	cleanup_free char *device = text_as_printable(io->device, "");

	print_padded(output, device, -device_width);
	fprintf(output->file, "  %-7s  %*s%10s", block_op_names[io->op], count_width,
		format_count(latency->count).text, format_size(io->bytes).text);
	for (size_t i = 0; i < COUNT_OF(times_ns); i++)
		print_padded(output, format_duration(times_ns[i], output->unicode).text, 9);
	if (io->errors)
		fprintf(output->file, "   %s failed", format_count(io->errors).text);
	if (io->throttled)
		fprintf(output->file, "   %s throttled", format_count(io->throttled).text);
	fputc('\n', output->file);
}

static void print_table(const struct output *output, const block_list *list)
{
	int device_width = strlen("DEVICE"), count_width = strlen("REQUESTS");

	array_for_each(io, list) {
		device_width = MAX(device_width, (int)strlen((*io)->device));
		count_width = MAX(count_width, text_width(format_count((*io)->latency.count).text));
	}
	fprintf(output->file, "\n%-*s  %-7s  %*s%10s%9s%9s%9s%9s\n", device_width, "DEVICE", "OP",
		count_width, "REQUESTS", "BYTES", "TOTAL", "P50", "P99", "MAX");
	array_for_each(io, list)
		print_row(output, *io, device_width, count_width);
}

static void print_backlogs(const struct output *output, const struct block *block)
{
	table_for_each(struct block_backlog, backlog, &block->backlogs) {
		fprintf(output->file, "Still in flight: %s %s request%s on ",
			format_count(backlog->count).text, block_op_names[backlog->op],
			plural(backlog->count));
		print_untrusted(output, backlog->device);
		fprintf(output->file, ", %s, for up to %s\n", format_size(backlog->bytes).text,
			format_duration(backlog->oldest_ns, output->unicode).text);
	}
}

static void print_target(const struct output *output, const struct trace *trace,
			 const struct traced_target *target)
{
	const struct block *block = &target->block;
	bool has_backlog = table_count(&block->backlogs);
	block_list list = block_sorted(block);

	print_target_title(output, trace, target, block->count, "request");
	if (list.count)
		print_table(output, &list);
	else if (!has_backlog && target_advice(target, ADVICE_NO_WRITEBACK))
		fputs("No requests that can be attributed to it.\n", output->file);
	else if (!has_backlog)
		print_why_empty(output, trace, target, "request");
	array_for_each(io, &list) {
		fputc('\n', output->file);
		print_untrusted(output, (*io)->device);
		fprintf(output->file, " %s\n", block_op_names[(*io)->op]);
		print_histogram(output, &(*io)->latency);
	}
	if (list.count && (has_backlog || table_count(&target->advice)))
		fputc('\n', output->file);
	print_backlogs(output, block);
	print_advice(output, target);
	array_free(&list);
}

static struct compared summarize(const struct trace *trace, const struct traced_target *target,
				 const struct output *output)
{
	const struct block *block = &target->block;
	const struct block_summary *top = block_busiest(block);
	uint64_t total_ns = 0;

	(void)trace;
	table_for_each(struct block_summary, io, &block->summaries)
		total_ns += io->latency.total_ns;
	return (struct compared){
		total_ns,
		{ format_count(block->count), format_size(block->bytes),
		  format_duration(total_ns, output->unicode), format_count(block->throttled) },
		top ? must_format("%s %s", top->device, block_op_names[top->op]) : NULL
	};
}

void view_block_text(const struct trace *trace, const struct output *output)
{
	print_comparison(output, trace,
			 &(struct comparison){ { "REQUESTS", "BYTES", "TOTAL", "THROTTLED" },
					       "MOST TIME IN",
					       summarize });
	trace_for_each_target(target, trace)
		print_target(output, trace, target);
	if (table_count(&trace->lost))
		fputc('\n', output->file);
	print_closing(output, trace);
}
