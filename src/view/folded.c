/* One line for each distinct stack, as flame graph tools read it. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "view/call_tree.h"
#include "view/stack_view.h"

static void print_tree(FILE *file, struct call_tree *tree, uint64_t divisor)
{
	label_list path = {};

	for (struct call_walk walk = { .tree = tree }; call_walk_next(&walk);) {
		path.count = walk.node.level - 1;
		*array_add(&path) = walk.node.label;
		if (walk.node.self * 2 < divisor)
			continue;
		array_for_each(label, &path)
			fprintf(file, "%s%s", label == path.items ? "" : ";", *label);
		fprintf(file, " %" PRIu64 "\n", (walk.node.self + divisor / 2) / divisor);
	}
	array_free(&path);
}

void folded_print(const struct stack_view *view, const struct trace *trace,
		  const struct output *output)
{
	cleanup(call_tree_release) struct call_tree tree = { .labels = { .code = &trace->code,
									 .reserved = ";" } };

	stack_view_fill(view, trace, &tree);
	print_tree(output->file, &tree, view->unit == UNIT_NANOSECONDS ? NS_PER_US : 1);
}
