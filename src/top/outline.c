#include "top/outline.h"

#include <sys/param.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "view/call_tree.h"
#include "view/text.h"
#include "view/why_text.h"

#define MAX_PEERS 5
#define CONTINUATION "   "
/* Of the whole tree. A call is open at first if it has one part in so many, and is left out below
 * one in so many. */
#define OPEN_PARTS 5
#define FINEST_PARTS 1000
#define MAX_CALLS 20000
#define MAX_INDENT 24
#define NO_CALLER SIZE_MAX

static uint64_t id_of(uint64_t before, const char *text)
{
	return before * 1000003 + crc32_z(0, (const Bytef *)text, strlen(text)) + 1;
}

/* Takes the text. A heading keeps its id, and the lines after it go by their distance from it. */
static struct line *add_line(struct outline *outline, enum line_kind kind, char *text)
{
	uint64_t previous =
		outline->lines.count ? outline->lines.items[outline->lines.count - 1].id : 0;
	struct line *line = array_add(&outline->lines);

	*line = (struct line){ kind, text, kind == LINE_HEADING ? id_of(0, text) : previous + 1,
			       .caller = NO_CALLER };
	return line;
}

static void add_wrapped(struct outline *outline, const char *text, int width)
{
	const char *before = "";

	do {
		size_t size = MAX(text_fitting(text, width - strlen(before)), MIN(strlen(text), 1));
		const char *blank =
			text[size] ? memrchr(text + size / 2, ' ', size - size / 2) : NULL;

		size = blank ? (size_t)(blank - text) : size;
		add_line(outline, LINE_TEXT, must_format("%s%.*s", before, (int)size, text));
		text += size + strspn(text + size, " ");
		before = CONTINUATION;
	} while (*text);
}

static void add_findings(struct outline *outline, const struct trace *window,
			 const struct traced_target *target, const struct output *output)
{
	cleanup(diagnosis_release) struct diagnosis diagnosis = diagnose(window, target);
	struct captured captured;

	print_diagnosis(capture_output(&captured, output), &diagnosis);
	print_losses(&captured.output, window);

	cleanup_free char *text = captured_text(&captured);

	/* With no empty lines, since a screen has few. */
	for (char *rest = text, *line; (line = next_line(&rest));)
		if (*line)
			add_wrapped(outline, line, MAX(output->width, 20));
}

static void add_peers(struct outline *outline, const struct traced_target *target)
{
	endpoint_list peers = net_sorted(&target->net.peers);

	add_line(outline, LINE_TEXT, must_copy_string(""));
	add_line(outline, LINE_HEADING,
		 must_format(peers.count ? "%9s %9s %9s %5s  Peers" : "No peers", "CALLS", "MEDIAN",
			     "P99", "OPEN"));
	for (size_t i = 0; i < MIN(peers.count, MAX_PEERS); i++) {
		const struct histogram *calls = &peers.items[i]->exchanges[EXCHANGE_ANSWERED];
		cleanup_free char *title = endpoint_title(peers.items[i]);
		cleanup_free char *name = text_as_printable(title, "");

		add_line(outline, LINE_TEXT,
			 must_format("%9s %9s %9s %5s  %s%s", format_count(calls->count).text,
				     calls->count ? format_duration(histogram_percentile(calls, 50),
								    false)
							    .text
						  : "-",
				     calls->count ? format_duration(histogram_percentile(calls, 99),
								    false)
							    .text
						  : "-",
				     format_count(endpoint_open(peers.items[i])).text, name,
				     endpoint_is_lower_bound(peers.items[i]) ? " (may take longer)"
									     : ""));
	}
	if (peers.count > MAX_PEERS)
		add_line(outline, LINE_TEXT, must_format("and %zu more", peers.count - MAX_PEERS));
	array_free(&peers);
}

static void add_call(struct outline *outline, const struct call_node *node, size_t caller)
{
	struct line *line = add_line(outline, LINE_CALL, must_copy_string(node->label));
	const struct line *above = caller == NO_CALLER ? NULL : &outline->lines.items[caller];

	line->id = id_of(above ? above->id : outline->shows_waits, node->label);

	const bool *choice = table_find(&outline->folds, &line->id, sizeof(line->id));

	line->caller = caller;
	line->total = node->total;
	line->self = node->self;
	/* A run of single calls stays in one column, or deep stacks would leave the screen. */
	line->indent =
		above ? MIN(above->indent + (node->total != above->total - above->self), MAX_INDENT)
		      : 0;
	line->is_open = choice ? *choice
			       : node->total * OPEN_PARTS >= outline->total ||
					 (above && node->total == above->total);
	for (size_t at = outline->lines.count - 1; at != NO_CALLER;
	     at = outline->lines.items[at].caller)
		outline->lines.items[at].end = outline->lines.count;
}

static size_t count_calls(struct call_tree *tree, uint64_t least)
{
	size_t count = 0;

	for (struct call_walk walk = { .tree = tree, .least = least }; call_walk_next(&walk);)
		count++;
	return count;
}

static void add_tree(struct outline *outline, const struct trace *window,
		     const struct traced_target *target)
{
	cleanup(call_tree_release) struct call_tree tree = {
		.labels = { .code = &window->code, .reserved = "", .merge_unnamed = true }
	};
	size_t caller = NO_CALLER, level = 0;

	call_tree_add(&tree, NULL, outline->shows_waits ? &target->waits : &target->profile);
	call_tree_sort(&tree);
	outline->total = tree.total;
	add_line(outline, LINE_TEXT, must_copy_string(""));
	add_line(outline, LINE_HEADING,
		 must_format("%6s %6s  Calls, by %s", "TOTAL", "OWN",
			     outline->shows_waits ? "blocked time" : "CPU time"));
	if (!tree.total)
		add_line(outline, LINE_TEXT,
			 must_copy_string(outline->shows_waits
						  ? "No waits."
						  : "No samples. Press w for its waits."));

	struct call_walk walk = { .tree = &tree, .least = tree.total / FINEST_PARTS };

	while (count_calls(&tree, walk.least) > MAX_CALLS)
		walk.least = 2 * walk.least + 1;
	while (call_walk_next(&walk)) {
		for (; level >= walk.node.level; level--)
			caller = outline->lines.items[caller].caller;
		add_call(outline, &walk.node, caller);
		caller = outline->lines.count - 1;
		level++;
	}
}

static void find_shown(struct outline *outline)
{
	array_for_each(line, &outline->lines) {
		const struct line *above =
			line->caller == NO_CALLER ? NULL : &outline->lines.items[line->caller];

		line->is_shown = !above || (above->is_shown && above->is_open);
	}
}

static void clear_lines(struct outline *outline)
{
	array_for_each(line, &outline->lines)
		free(line->text);
	array_free(&outline->lines);
}

void outline_fill(struct outline *outline, const struct board *board, const struct row *row,
		  const struct output *output)
{
	cleanup(table_clear) struct table numbers = {};

	clear_lines(outline);
	if (row)
		board_add_sources(board, row->target, &numbers, 0);

	cleanup(trace_release) struct trace window = board_window(board, &numbers);
	const struct traced_target *target = row ? window_target(&window, row) : NULL;

	if (target) {
		add_findings(outline, &window, target, output);
		add_peers(outline, target);
		add_tree(outline, &window, target);
	} else {
		add_line(outline, LINE_TEXT, must_copy_string("It has ended."));
	}
	find_shown(outline);
}

void outline_release(struct outline *outline)
{
	clear_lines(outline);
	table_clear(&outline->folds);
}

char *outline_text(const struct outline *outline, const struct line *line)
{
	if (line->kind != LINE_CALL)
		return must_copy_string(line->text);
	return must_format("%6s %6s  %*s%c %s", format_percent(line->total, outline->total).text,
			   line->self ? format_percent(line->self, outline->total).text : "",
			   line->indent, "",
			   !line_has_callees(outline, line) ? ' '
			   : line->is_open		    ? '-'
							    : '+',
			   line->text);
}

static void choose_open(struct outline *outline, struct line *line, bool is_open)
{
	line->is_open = *(bool *)table_find_or_add(&outline->folds, &line->id, sizeof(line->id),
						   sizeof(bool)) = is_open;
}

void outline_set_open(struct outline *outline, size_t index, bool is_open)
{
	choose_open(outline, &outline->lines.items[index], is_open);
	find_shown(outline);
}

size_t outline_find(struct outline *outline, size_t from, const char *text)
{
	struct line *lines = outline->lines.items;

	for (size_t step = 1; step <= outline->lines.count; step++) {
		size_t index = (from + step) % outline->lines.count;

		if (lines[index].kind != LINE_CALL || !strcasestr(lines[index].text, text))
			continue;
		for (size_t above = lines[index].caller; above != NO_CALLER;
		     above = lines[above].caller)
			choose_open(outline, &lines[above], true);
		find_shown(outline);
		return index;
	}
	return SIZE_MAX;
}
