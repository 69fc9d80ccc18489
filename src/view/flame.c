/*
 * A flame graph in one SVG file. The boxes that are wide enough to see are drawn here, for viewers
 * that run no script. The whole tree follows as data, from which flame.js zooms and searches.
 */
#include <inttypes.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/text.h"
#include "view/call_tree.h"
#include "view/stack_view.h"
#include "view/text.h"

#define WIDTH 1200
#define GRAPH_TOP 82
#define ROW_HEIGHT 18
#define LEGEND_STEP 8 /* percent of the width */
#define NOTE_COLUMNS 160
#define SHADES 4
/* More would make a browser slow, so the narrowest are left to zooming. */
#define MAX_BOXES 8000
/* A box is drawn if it has one part in so many of the width. */
#define FINEST_PARTS 2048
#define COARSEST_PARTS 32

#define EMBED(name, path)                                                                       \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern __attribute__((visibility("hidden"))) const char name[] /* NOLINT: a declaration */

EMBED(flame_script, "src/view/flame.js");
EMBED(flame_style, "src/view/flame.css");

static const struct {
	const char *class;
	const char *legend;
} kinds[LABEL_KIND_COUNT] = {
	[LABEL_USER] = { "user", "user" },
	[LABEL_INLINED] = { "inlined", "inlined" },
	[LABEL_SCRIPT] = { "script", "script" },
	[LABEL_JIT] = { "jit", "JIT" },
	[LABEL_KERNEL] = { "kernel", "kernel" },
	[LABEL_UNNAMED] = { "unnamed", "no name" },
	[LABEL_TRUNCATED] = { "truncated", "truncated" },
	[LABEL_GROUP] = { "group", "target, thread" },
};

struct flame {
	FILE *file;
	const struct stack_view *view;
	const struct trace *trace;
	struct call_tree *tree;
	uint64_t total;
	uint64_t narrowest; /* the least weight that is drawn */
};

/* `text` is printable, so only markup is left to escape. It never goes into an attribute. */
static void print_xml(FILE *file, const char *text, size_t length)
{
	for (const char *end = text + length; text < end; text++) {
		if (*text == '<' || *text == '>' || *text == '&')
			fprintf(file, "&#%d;", *text);
		else
			fputc(*text, file);
	}
}

static void print_text(FILE *file, const char *text)
{
	print_xml(file, text, strlen(text));
}

static void print_weight(const struct flame *flame, uint64_t weight)
{
	if (flame->view->unit == UNIT_NANOSECONDS)
		fputs(format_duration(weight, true).text, flame->file);
	else
		fprintf(flame->file, "%s sample%s", format_count(weight).text, plural(weight));
}

/* A function has the same shade everywhere, and in every graph. */
static struct short_text classes_of(const char *label)
{
	struct short_text classes;

	snprintf(classes.text, sizeof(classes.text), "%s shade%lu", kinds[label_kind(label)].class,
		 crc32_z(0, (const Bytef *)label, strlen(label)) % SHADES);
	return classes;
}

static void print_subject(const struct flame *flame)
{
	const struct trace *trace = flame->trace;

	fprintf(flame->file, "%s of ", flame->view->title);
	if (trace->targets.count != 1) {
		fprintf(flame->file, "%zu targets", trace->targets.count);
		return;
	}

	cleanup_free char *name =
		text_as_printable(trace->targets.items[0]->strings[TARGET_NAME], "");

	print_text(flame->file, name);
}

static void print_heading(const struct flame *flame)
{
	const struct trace *trace = flame->trace;
	FILE *file = flame->file;

	fputs("<text id='heading' x='1%' y='24'><tspan class='subject'>", file);
	print_subject(flame);
	fputs("</tspan> <tspan dx='12'>", file);
	print_weight(flame, flame->total);
	fprintf(file, " in %s</tspan></text>\n",
		format_duration(trace->to_ns - trace->from_ns, true).text);
	if (table_count(&trace->lost))
		fprintf(file, "<text class='lost' x='59%%' y='46'>%s lost: see below</text>\n",
			format_count(tally_total(&trace->lost)).text);
	for (int kind = 0; flame->total && kind < LABEL_KIND_COUNT; kind++)
		fprintf(file,
			"<svg class='%s key' x='%d%%' y='36'><rect width='12' height='12'/>"
			"<text x='16' y='10'>%s</text></svg>\n",
			kinds[kind].class, 1 + kind * LEGEND_STEP, kinds[kind].legend);
}

/* Returns how many rows that takes. */
static size_t choose_narrowest(struct flame *flame)
{
	for (uint64_t parts = FINEST_PARTS;; parts /= 2) {
		struct call_walk walk = { .tree = flame->tree, .least = flame->total / parts + 1 };
		size_t boxes = 0, rows = 0;

		for (; call_walk_next(&walk); boxes++)
			rows = MAX(rows, walk.node.level + call_node_has_children(&walk.node));
		flame->narrowest = walk.least;
		if (boxes <= MAX_BOXES || parts == COARSEST_PARTS)
			return rows;
	}
}

/* An inner <svg> cuts its text off at its edge, whatever the font and the window. */
static void print_box(const struct flame *flame, const char *classes, const struct call_node *node)
{
	FILE *file = flame->file;

	fprintf(file, "<svg class='%s' x='%.3f%%' y='%u' width='%.3f%%' height='%d'><title>",
		classes, 100.0 * node->start / flame->total, (node->level - 1) * ROW_HEIGHT,
		100.0 * node->total / flame->total, ROW_HEIGHT);
	print_text(file, node->label);
	fputc('\n', file);
	print_weight(flame, node->total);
	fprintf(file, ", %s</title><rect width='100%%' height='100%%'/>",
		format_percent(node->total, flame->total).text);
	if (node->total > flame->total / 50) {
		fputs("<text x='4' y='13'>", file);
		print_text(file, node->label);
		fputs("</text>", file);
	}
	fputs("</svg>\n", file);
}

/* Left blank, their time would look like the caller's own. They are the last of its children. */
static void print_narrow_callees(const struct flame *flame, const struct call_walk *walk)
{
	const struct call_node *caller = &walk->node;
	struct call_node rest = { .label = "too narrow to draw",
				  .total = caller->total - caller->self - walk->visited_below,
				  .start = caller->start + walk->visited_below,
				  .level = caller->level + 1 };

	if (rest.total >= flame->narrowest)
		print_box(flame, "narrow", &rest);
}

static void print_boxes(const struct flame *flame)
{
	struct call_walk walk = { .tree = flame->tree, .least = flame->narrowest };

	fprintf(flame->file, "<svg id='boxes' x='1%%' y='%d' width='98%%'>\n", GRAPH_TOP);
	while (call_walk_next(&walk)) {
		print_box(flame, classes_of(walk.node.label).text, &walk.node);
		print_narrow_callees(flame, &walk);
	}
	fputs("</svg>\n", flame->file);
}

/* SVG does not wrap text. Returns the number of lines. */
static size_t wrap(char *text)
{
	char *line = text, *blank = NULL;
	size_t lines = 0;

	for (char *at = text; *at; at++) {
		if (*at == ' ')
			blank = at;
		if (*at != '\n' && (at - line < NOTE_COLUMNS || !blank))
			continue;
		line = *at == '\n' ? at : blank;
		*line++ = '\n';
		blank = NULL;
		lines++;
	}
	return lines;
}

static void print_notes(FILE *file, char *notes, size_t top)
{
	fprintf(file, "<text id='notes' y='%zu'>\n", top);
	for (char *line; (line = next_line(&notes));) {
		fprintf(file, "<tspan x='1%%' dy='%d'>", ROW_HEIGHT);
		print_text(file, line);
		fputs("</tspan>\n", file);
	}
	fputs("</text>\n", file);
}

static void print_data(const struct flame *flame)
{
	label_list labels = labels_all(&flame->tree->labels);
	FILE *file = flame->file;

	fputs("<metadata id='labels'>", file);
	array_for_each(label, &labels) {
		fprintf(file, "%s\t", classes_of(*label).text);
		print_text(file, *label);
		fputc('\n', file);
	}
	array_free(&labels);
	fprintf(file,
		"</metadata>\n<metadata id='nodes' data-settings='{\"unit\": \"%s\","
		" \"rowHeight\": %d, \"maxBoxes\": %d, \"finestParts\": %d, \"coarsestParts\": %d}'>",
		flame->view->unit == UNIT_NANOSECONDS ? "ns" : "samples", ROW_HEIGHT, MAX_BOXES,
		FINEST_PARTS, COARSEST_PARTS);
	for (struct call_walk walk = { .tree = flame->tree }; call_walk_next(&walk);)
		fprintf(file, "%u %zu %" PRIu64 "\n", walk.node.level - 1,
			labels_number_of(&flame->tree->labels, walk.node.label), walk.node.total);
	fputs("</metadata>\n", file);
}

void flame_print(const struct stack_view *view, const struct trace *trace,
		 const struct output *output)
{
	cleanup(call_tree_release) struct call_tree tree = { .labels = { .code = &trace->code,
									 .reserved = "",
									 .merge_unnamed = true,
									 .keeps_kinds = true } };
	struct flame flame = { .file = output->file, .view = view, .trace = trace, .tree = &tree };
	cleanup_free char *notes = stack_view_notes(view, trace);

	tree.top = labels_of_group(&tree.labels, "all");
	stack_view_fill(view, trace, &tree);
	flame.total = tree.total;

	size_t notes_top = GRAPH_TOP + choose_narrowest(&flame) * ROW_HEIGHT;

	fprintf(flame.file,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu'>\n<title>",
		WIDTH, notes_top + (wrap(notes) + 1) * ROW_HEIGHT);
	print_subject(&flame);
	fprintf(flame.file,
		"</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect id='paper' width='100%%' height='100%%'/>\n",
		flame_style);
	print_heading(&flame);
	print_boxes(&flame);
	print_notes(flame.file, notes, notes_top);
	if (flame.total) {
		print_data(&flame);
		fprintf(flame.file, "<script><![CDATA[\n%s]]></script>\n", flame_script);
	}
	fputs("</svg>\n", flame.file);
}
