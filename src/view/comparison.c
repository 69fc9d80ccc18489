#include "view/comparison.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

#define MAX_NAME_WIDTH 48
#define COLUMN_WIDTH 12

struct row {
	struct compared figures;
	size_t index;
	char *name;
};

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return compare_numbers(b->figures.weight, a->figures.weight)
		       ?: compare_numbers(a->index, b->index);
}

void print_comparison(const struct output *output, const struct trace *trace,
		      const struct comparison *comparison)
{
	ARRAY(struct row) rows = {};
	int name_width = strlen("TARGET");

	if (!trace->targets.count)
		fputs("No running container matched.\n", output->file);
	if (trace->targets.count < 2)
		return;
	trace_for_each_target(target, trace) {
		struct row *row = array_add(&rows);
		cleanup_free char *name = target_full_name(target);

		*row = (struct row){ comparison->summarize(trace, target, output), rows.count,
				     text_as_printable(name, "") };
		name_width = MAX(name_width, MIN(text_width(row->name), MAX_NAME_WIDTH));
	}
	array_sort(&rows, compare_rows);

	fprintf(output->file, "%s%-*s", trace->from_ns ? "\n" : "", name_width, "TARGET");
	for (size_t i = 0; i < COMPARED_COLUMNS && comparison->titles[i]; i++)
		print_padded(output, comparison->titles[i], COLUMN_WIDTH);
	fprintf(output->file, "%s%s\n", *comparison->top_title ? "   " : "", comparison->top_title);
	array_for_each(row, &rows) {
		print_padded(output, row->name, -name_width);
		for (size_t i = 0; i < COMPARED_COLUMNS && comparison->titles[i]; i++)
			print_padded(output, row->figures.cells[i].text, COLUMN_WIDTH);
		fputs(row->figures.top ? "   " : "", output->file);
		print_untrusted(output, row->figures.top ?: "");
		fputc('\n', output->file);
		free(row->figures.top);
		free(row->name);
	}
	array_free(&rows);
}
