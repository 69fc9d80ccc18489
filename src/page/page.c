#include "page/page.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/embed.h"
#include "base/text.h"
#include "view/flame.h"
#include "view/text.h"

/* No zoom makes a box worth reading that has less than one part in so many. */
#define FINEST_PARTS 1e6

EMBED(page_style, "src/page/page.css");
EMBED(page_words_script, "src/page/words.js");
EMBED(page_flame_script, "src/page/flame.js");
EMBED(page_timeline_script, "src/page/timeline.js");
EMBED(page_script, "src/page/page.js");

json_t *json_printable(const char *bytes)
{
	return json_take_text(text_as_printable(bytes, ""));
}

json_t *json_take_text(char *text)
{
	json_t *string = json_text(text);

	free(text);
	return string;
}

/* Nodes are pairs of a parent and a label, from node 1 on; weights are a node, a column and a
 * weight. */
static json_t *json_trie(const struct stack_trie *trie)
{
	cleanup(table_clear) struct table numbers = {};
	json_t *object = json_object(), *labels = json_add(object, "labels", json_array());
	json_t *nodes = json_add(object, "nodes", json_array()),
	       *weights = json_add(object, "weights", json_array());

	for (size_t i = 1; i < trie->nodes.count; i++) {
		const struct trie_node *node = &trie->nodes.items[i];
		size_t *number = table_find_or_add(&numbers, &node->label, sizeof(node->label),
						   sizeof(*number));

		if (!*number) {
			*number = table_count(&numbers);
			json_array_append_new(
				labels, json_pack("[so]", flame_class_of(label_kind(node->label)),
						  json_text(node->label)));
		}
		json_array_append_new(nodes, json_integer(node->parent));
		json_array_append_new(nodes, json_integer(*number - 1));
	}
	table_for_each(struct trie_weight, weight, &trie->weights) {
		json_array_append_new(weights, json_integer(weight->node));
		json_array_append_new(weights, json_integer(weight->column));
		json_array_append_new(weights, json_integer(llround(weight->weight)));
	}
	return object;
}

void page_add_flame(json_t *flames, const char *title, const char *unit,
		    const struct stack_trie *trie, struct labels *labels, size_t budget)
{
	double total = trie->nodes.count ? trie->nodes.items->total : 0;

	for (double parts = FINEST_PARTS; total; parts /= 2) {
		cleanup(stack_trie_release) struct stack_trie pruned = stack_trie_pruned(
			trie, total / parts, labels_of_group(labels, "[too narrow to keep]"));
		/* Each takes some bytes, so that it need not be spelt to be found too large. */
		bool may_fit = (pruned.nodes.count + table_count(&pruned.weights)) * 4 <= budget ||
			       parts < 1;
		json_t *object = may_fit ? json_trie(&pruned) : NULL;

		if (object && (json_dumpb(object, NULL, 0, JSON_COMPACT) <= budget || parts < 1)) {
			json_add(object, "title", json_text(title));
			json_add(object, "unit", json_text(unit));
			json_array_append_new(flames, object);
			return;
		}
		json_decref(object);
	}
}

json_t *page_diff_json(const struct shown_diff *shown, struct diff_stacks *cpu,
		       struct diff_stacks *waits, const struct output *output)
{
	json_t *object = json_object(), *flames = json_add(object, "flames", json_array());
	struct diff_stacks *all[] = { cpu, waits };
	struct captured text;

	capture_output(&text, output);
	text.output.unicode = true;
	view_diff_text(shown, &text.output);
	json_add(object, "text", json_take_text(captured_text(&text)));
	for (size_t i = 0; i < COUNT_OF(all); i++) {
		cleanup_free char *title = diff_stacks_title(all[i]);

		page_add_flame(flames, title, "ns", &all[i]->trie, &all[i]->labels,
			       PAGE_FLAME_BYTES / 6);
	}
	return object;
}

/* In JSON a `<` can only be inside a string. Without one, nothing ends the element that holds it.
 */
static int write_escaped(const char *bytes, size_t size, void *file)
{
	for (const char *end = bytes + size; bytes < end; bytes++)
		*bytes == '<' ? fputs("\\u003c", file) : fputc(*bytes, file);
	return 0;
}

void page_print(json_t *sections, json_t *diff, const struct output *output)
{
	json_t *data = json_object(), *bounds = json_add(data, "bucketBounds", json_array());

	json_add(data, "sections", sections);
	json_add(data, "diff", diff ?: json_null());
	for (unsigned int bucket = 0; bucket < BUCKET_COUNT; bucket++)
		json_array_append_new(bounds, json_pack("[ff]", (double)bucket_low(bucket),
							(double)bucket_high(bucket)));
	fprintf(output->file,
		"<!DOCTYPE html>\n<html lang='en'>\n<meta charset='utf-8'>\n"
		"<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
		"<meta http-equiv='Content-Security-Policy' content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
		"<title>ctbpf</title>\n<style>\n%s</style>\n"
		"<main></main>\n<noscript>This page draws itself with a script, which it carries with it.</noscript>\n"
		"<script type='application/json' id='data'>",
		page_style);
	json_dump_callback(data, write_escaped, output->file, JSON_COMPACT);
	fprintf(output->file, "</script>\n<script>\n%s\n%s\n%s\n%s</script>\n</html>\n",
		page_words_script, page_flame_script, page_timeline_script, page_script);
	json_decref(data);
}
