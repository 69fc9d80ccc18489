/* One line for each distinct stack, as flame graph tools read it. */
#include <inttypes.h>

#include "base/cleanup.h"
#include "view/labels.h"
#include "view/view.h"

static void print_below(FILE *file, const struct call_node *node, label_list *path)
{
	array_for_each(child, &node->children) {
		*array_add(path) = (*child)->label;
		if ((*child)->self) {
			array_for_each(label, path)
				fprintf(file, "%s%s", label == path->items ? "" : ";", *label);
			fprintf(file, " %" PRIu64 "\n", (*child)->self);
		}
		print_below(file, *child, path);
		path->count--;
	}
}

void view_profile_folded(const struct trace *trace, const struct output *output)
{
	cleanup(labels_release) struct labels labels = { .code = &trace->code, .reserved = ";" };
	cleanup(call_tree_release) struct call_tree tree = {};
	label_list path = {};

	array_for_each(target, &trace->targets) {
		const char *name = labels_of_text(&labels, target->strings[TARGET_NAME]);

		labels_fill_tree(
			&labels, &target->profile, &tree,
			call_tree_descend(&tree, &tree.root, name, target->profile.samples));
	}
	call_tree_sort(&tree);
	print_below(output->file, &tree.root, &path);
	array_free(&path);
}
