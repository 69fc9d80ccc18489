#include "model/call_tree.h"

struct call_node *call_tree_descend(struct call_tree *tree, struct call_node *parent,
				    const char *label, uint64_t count)
{
	const void *key[] = { parent, label };
	struct call_node *node = table_find_or_add(&tree->nodes, key, sizeof(key), sizeof(*node));

	if (!node->label) {
		node->label = label;
		*array_add(&parent->children) = node;
	}
	if (parent == &tree->root)
		parent->total += count;
	node->total += count;
	return node;
}

static int compare_nodes(const void *left, const void *right)
{
	const struct call_node *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->total, a->total) ?: strcmp(a->label, b->label);
}

void call_tree_sort(struct call_tree *tree)
{
	array_sort(&tree->root.children, compare_nodes);
	table_for_each(struct call_node, node, &tree->nodes)
		array_sort(&node->children, compare_nodes);
}

void call_tree_release(struct call_tree *tree)
{
	array_free(&tree->root.children);
	table_for_each(struct call_node, node, &tree->nodes)
		array_free(&node->children);
	table_clear(&tree->nodes);
}
