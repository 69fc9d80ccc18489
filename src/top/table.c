#include "top/table.h"

#include <math.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "view/findings.h"
#include "view/text.h"

#define MIN_NAME_WIDTH 9
#define FIGURES_FORMAT " %5s %7s %8s  "
#define FIGURES_WIDTH 25
/* Less is no more than an idle process's timers. */
#define MIN_BAR_NS 1000000

const char part_letters[PART_IDLE + 1] = {
	[PART_RUNNING] = 'r', [PART_RUNQUEUE] = 'q', [PART_THROTTLED] = 't', [PART_DISK] = 'd',
	[PART_LOCK] = 'l',    [PART_NETWORK] = 'n',  [PART_MEMORY] = 'm',    [PART_STALLED] = 's',
};

struct layout layout_for(const struct board *board, int width)
{
	int name_width = MIN_NAME_WIDTH;

	array_for_each(row, &board->rows)
		name_width = MAX(name_width, MIN((int)strlen(row->name), width / 5));
	return (struct layout){ name_width, name_width + FIGURES_WIDTH };
}

char *table_heading(struct layout layout)
{
	return must_format("%-*s" FIGURES_FORMAT "%-*s  %s", layout.name_width, "CONTAINER", "CPU",
			   "REQ/S", "P99", BAR_COLUMNS, "TIME", "FIRST FINDING");
}

/* Each letter is a tenth of the time, and has the part in which its middle falls. */
static void fill_bar(char bar[BAR_COLUMNS + 1], const uint64_t parts_ns[PART_IDLE])
{
	uint64_t total_ns = 0, passed_ns = 0;
	int column = 0;

	for (int part = 0; part < PART_IDLE; part++)
		total_ns += parts_ns[part];
	for (int part = 0; total_ns >= MIN_BAR_NS && part < PART_IDLE; part++) {
		passed_ns += parts_ns[part];
		while (column < BAR_COLUMNS &&
		       scaled(total_ns, 2 * column + 1, UINT64_C(2) * BAR_COLUMNS) < passed_ns)
			bar[column++] = part_letters[part];
	}
	bar[column] = '\0';
}

char *table_line(const struct row *row, struct layout layout, const struct output *output)
{
	cleanup_free char *cpu = must_format("%.0f%%", row->cpus * 100);
	cleanup_free char *p99 = must_format("%s%s", row->is_lower_bound ? ">" : "",
					     format_duration(row->p99_ns, false).text);
	char bar[BAR_COLUMNS + 1];
	struct captured line;

	fill_bar(bar, row->parts_ns);
	print_cell(capture_output(&line, output), row->name, layout.name_width);
	fprintf(line.output.file, FIGURES_FORMAT "%-*s  ", cpu,
		row->serves ? format_count(llround(row->requests_per_second)).text : "-",
		row->p99_ns ? p99 : "-", BAR_COLUMNS, bar);
	fputs(row->rule				   ? row->rule->name
	      : row->target->state == TARGET_ENDED ? "ended"
						   : "-",
	      line.output.file);
	fputs(row->culprit ? " " : "", line.output.file);
	print_untrusted(&line.output, row->culprit ?: "");
	return captured_text(&line);
}

void top_print_text(const struct board *board, const struct output *output)
{
	/* A pipe has no width, and what reads it may look for whole names. */
	struct layout layout = layout_for(board, INT16_MAX);
	cleanup_free char *heading = table_heading(layout);

	fprintf(output->file, "%s%s\n", board->trace.from_ns ? "\n" : "", heading);
	array_for_each(row, &board->rows) {
		cleanup_free char *line = table_line(row, layout, output);

		fprintf(output->file, "%s\n", line);
	}
	print_closing(output, &board->trace);
}

void top_print_json(const struct board *board, const struct output *output)
{
	struct json_writer writer = json_begin_result(&board->trace, output);

	array_for_each(row, &board->rows) {
		json_t *object = json_target(&board->trace, row->target, false);

		json_add(object, "cpus", json_real(row->cpus));
		json_add(object, "requests_per_second",
			 row->serves ? json_real(row->requests_per_second) : json_null());
		json_add(object, "p99_ns", row->p99_ns ? json_integer(row->p99_ns) : json_null());
		json_add(object, "lower_bound", json_boolean(row->is_lower_bound));
		json_add(object, "time_ns", json_parts(row->parts_ns, PART_IDLE));
		json_add(object, "rule", json_text(row->rule ? row->rule->name : NULL));
		json_add(object, "summary", json_text(row->summary));
		json_write(&writer, object);
	}
	json_end_result(&writer, NULL);
}
