/* One line for each distinct stack, as flame graph tools read it. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "view/labels.h"
#include "view/stack_view.h"

static void print_tree(FILE *file, const struct call_tree *tree, uint64_t divisor)
{
	call_walk walk = call_tree_walk(tree);
	label_list path = {};

	array_for_each(visit, &walk) {
		path.count = visit->depth;
		*array_add(&path) = visit->node->label;
		if (visit->node->self * 2 < divisor)
			continue;
		array_for_each(label, &path)
			fprintf(file, "%s%s", label == path.items ? "" : ";", *label);
		fprintf(file, " %" PRIu64 "\n", (visit->node->self + divisor / 2) / divisor);
	}
	array_free(&path);
	array_free(&walk);
}

void folded_print(const struct stack_view *view, const struct trace *trace,
		  const struct output *output)
{
	cleanup(labels_release) struct labels labels = { .code = &trace->code, .reserved = ";" };
	cleanup(call_tree_release) struct call_tree tree = {};

	array_for_each(target, &trace->targets) {
		const char *name = labels_of_text(&labels, target->strings[TARGET_NAME]);

		labels_fill_tree(&labels, view->stacks_of(target), &tree,
				 call_tree_descend(&tree, &tree.root, name,
						   view->stacks_of(target)->samples));
	}
	call_tree_sort(&tree);
	print_tree(output->file, &tree, view->unit == UNIT_NANOSECONDS ? NS_PER_US : 1);
}
