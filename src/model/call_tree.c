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

/* The last child goes first, so that the first comes off first. */
static void push_children(call_walk *pending, const struct call_node *node, size_t depth,
			  uint64_t start)
{
	struct call_visit *visit =
		array_extend(pending, node->children.count) + node->children.count;

	array_for_each(child, &node->children) {
		*--visit = (struct call_visit){ *child, depth, start };
		start += (*child)->total;
	}
}

/* Without recursion: a stack may be deeper than ours. */
call_walk call_tree_walk(const struct call_tree *tree)
{
	call_walk walk = {}, pending = {};

	push_children(&pending, &tree->root, 0, 0);
	while (pending.count) {
		struct call_visit visit = pending.items[--pending.count];

		*array_add(&walk) = visit;
		push_children(&pending, visit.node, visit.depth + 1, visit.start);
	}
	array_free(&pending);
	return walk;
}

void call_tree_release(struct call_tree *tree)
{
	array_free(&tree->root.children);
	table_for_each(struct call_node, node, &tree->nodes)
		array_free(&node->children);
	table_clear(&tree->nodes);
}
