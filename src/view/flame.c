/*
 * A flame graph in one SVG file. The boxes that are wide enough to see are drawn here, for viewers
 * that run no script. The whole tree follows as data, from which flame.js zooms and searches.
 */
#include <inttypes.h>
#include <math.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/file.h"
#include "base/text.h"
#include "view/flame.h"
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

struct sides {
	uint64_t before, after;
};

struct flame {
	FILE *file;
	const struct flame_picture *picture;
	struct call_tree *tree;
	uint64_t total;
	uint64_t narrowest; /* the least weight that is drawn */
	/* For a comparison: of the paths before each, the sums of both sides. */
	ARRAY(struct sides) earlier;
};

const char *flame_class_of(enum label_kind kind)
{
	return kinds[kind].class;
}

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
	if (flame->picture->unit == UNIT_NANOSECONDS)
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

static struct sides sides_of(const struct flame *flame, const struct call_node *node)
{
	const struct sides *first = &flame->earlier.items[node->first_own],
			   *end = &flame->earlier.items[node->end];

	return (struct sides){ end->before - first->before, end->after - first->after };
}

/* flame.js has the same steps. */
static struct short_text classes_of_change(struct sides sides)
{
	double change =
		((double)sides.after - sides.before) / MAX(MAX(sides.before, sides.after), 1);
	int step = (fabs(change) >= 0.05) + (fabs(change) >= 0.2) + (fabs(change) >= 0.5);
	struct short_text classes;

	snprintf(classes.text, sizeof(classes.text), "%s%d", change < 0 && step ? "less" : "more",
		 step);
	return classes;
}

static void print_key(FILE *file, int place, const char *class, const char *legend)
{
	fprintf(file,
		"<svg class='%s key' x='%d%%' y='36'><rect width='12' height='12'/>"
		"<text x='16' y='10'>%s</text></svg>\n",
		class, 1 + place * LEGEND_STEP, legend);
}

static void print_heading(const struct flame *flame)
{
	static const char *const changes[][2] = { { "less3", "far less" },
						  { "less1", "less" },
						  { "more0", "the same" },
						  { "more1", "more" },
						  { "more3", "far more" } };
	const struct flame_picture *picture = flame->picture;
	FILE *file = flame->file;

	fputs("<text id='heading' x='1%' y='24'><tspan class='subject'>", file);
	print_text(file, picture->subject);
	fputs("</tspan> <tspan dx='12'>", file);
	if (!picture->sides_of)
		print_weight(flame, flame->total);
	print_text(file, picture->details);
	fputs("</tspan></text>\n", file);
	if (picture->lost)
		fprintf(file, "<text class='lost' x='59%%' y='46'>%s lost: see below</text>\n",
			format_count(picture->lost).text);
	for (int kind = 0; flame->total && !picture->sides_of && kind < LABEL_KIND_COUNT; kind++)
		print_key(file, kind, kinds[kind].class, kinds[kind].legend);
	for (size_t i = 0; picture->sides_of && i < COUNT_OF(changes); i++)
		print_key(file, i, changes[i][0], changes[i][1]);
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
	if (flame->picture->sides_of && node->end) {
		print_weight(flame, sides_of(flame, node).before);
		fputs(" before, ", file);
		print_weight(flame, sides_of(flame, node).after);
		fputs(" after", file);
	} else {
		print_weight(flame, node->total);
		fprintf(file, ", %s", format_percent(node->total, flame->total).text);
	}
	fputs("</title><rect width='100%' height='100%'/>", file);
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
		struct short_text classes = flame->picture->sides_of
						    ? classes_of_change(sides_of(flame, &walk.node))
						    : classes_of(walk.node.label);

		print_box(flame, classes.text, &walk.node);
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
		flame->picture->unit == UNIT_NANOSECONDS ? "ns" : "samples", ROW_HEIGHT, MAX_BOXES,
		FINEST_PARTS, COARSEST_PARTS);
	for (struct call_walk walk = { .tree = flame->tree }; call_walk_next(&walk);
	     fputc('\n', file)) {
		fprintf(file, "%u %zu %" PRIu64, walk.node.level - 1,
			labels_number_of(&flame->tree->labels, walk.node.label), walk.node.total);
		if (flame->picture->sides_of)
			fprintf(file, " %" PRIu64 " %" PRIu64, sides_of(flame, &walk.node).before,
				sides_of(flame, &walk.node).after);
	}
	fputs("</metadata>\n", file);
}

static void sum_sides(struct flame *flame)
{
	struct sides sums = {}, own;

	array_add(&flame->earlier);
	array_for_each(path, &flame->tree->paths) {
		flame->picture->sides_of(path->stack, &own.before, &own.after);
		sums = (struct sides){ sums.before + own.before, sums.after + own.after };
		*array_add(&flame->earlier) = sums;
	}
}

void flame_draw(const struct flame_picture *picture, FILE *file)
{
	struct flame flame = { .file = file,
			       .picture = picture,
			       .tree = picture->tree,
			       .total = picture->tree->total };
	size_t notes_top = GRAPH_TOP + choose_narrowest(&flame) * ROW_HEIGHT;

	if (picture->sides_of)
		sum_sides(&flame);
	fprintf(file,
		"<?xml version='1.0' encoding='UTF-8'?>\n"
		"<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%zu'>\n<title>",
		WIDTH, notes_top + (wrap(picture->notes) + 1) * ROW_HEIGHT);
	print_text(file, picture->subject);
	fprintf(file,
		"</title>\n<style><![CDATA[\n%s]]></style>\n"
		"<rect id='paper' width='100%%' height='100%%'/>\n",
		flame_style);
	print_heading(&flame);
	print_boxes(&flame);
	print_notes(file, picture->notes, notes_top);
	if (flame.total) {
		print_data(&flame);
		fprintf(file, "<script><![CDATA[\n%s]]></script>\n", flame_script);
	}
	fputs("</svg>\n", file);
	array_free(&flame.earlier);
}

static char *subject_of(const struct stack_view *view, const struct trace *trace)
{
	if (trace->targets.count != 1)
		return must_format("%s of %zu targets", view->title, trace->targets.count);

	cleanup_free char *name =
		text_as_printable(trace->targets.items[0]->strings[TARGET_NAME], "");

	return must_format("%s of %s", view->title, name);
}

void flame_print(const struct stack_view *view, const struct trace *trace,
		 const struct output *output)
{
	cleanup(call_tree_release) struct call_tree tree = { .labels = { .code = &trace->code,
									 .reserved = "",
									 .merge_unnamed = true,
									 .keeps_kinds = true } };
	cleanup_free char *notes = stack_view_notes(view, trace);
	cleanup_free char *subject = subject_of(view, trace);
	cleanup_free char *details =
		must_format(" in %s, %s", format_duration(trace->to_ns - trace->from_ns, true).text,
			    format_range(trace_range(trace)).text);

	tree.top = labels_of_group(&tree.labels, "all");
	stack_view_fill(view, trace, &tree);
	flame_draw(&(struct flame_picture){ &tree, view->unit, subject, details, notes,
					    tally_total(&trace->lost), NULL },
		   output->file);
}
