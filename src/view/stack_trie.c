#include "view/stack_trie.h"

#include "base/cleanup.h"

uint32_t stack_trie_child(struct stack_trie *trie, uint32_t parent, const char *label)
{
	const uintptr_t key[] = { parent, (uintptr_t)label };
	uint32_t *index = table_find_or_add(&trie->children, key, sizeof(key), sizeof(*index));

	if (!trie->nodes.count)
		array_add(&trie->nodes);
	if (!*index) {
		*index = trie->nodes.count;
		*array_add(&trie->nodes) = (struct trie_node){ label, parent, 0 };
	}
	return *index;
}

void stack_trie_weigh(struct stack_trie *trie, uint32_t node, uint32_t column, double weight)
{
	const uint32_t key[] = { node, column };
	struct trie_weight *sum = table_find_or_add(&trie->weights, key, sizeof(key), sizeof(*sum));

	*sum = (struct trie_weight){ node, column, sum->weight + weight };
	for (; node; node = trie->nodes.items[node].parent)
		trie->nodes.items[node].total += weight;
	trie->nodes.items->total += weight;
}

void stack_trie_add(struct stack_trie *trie, struct labels *labels, uint32_t top,
		    const struct profile *profile, uint32_t column, double scale)
{
	table_for_each(struct stack_count, stack, &profile->stacks) {
		uint32_t node = top;

		if (!stack->count)
			continue;

		const label_list *path = labels_of_stack(labels, stack);

		array_for_each(label, path)
			node = stack_trie_child(trie, node, *label);
		stack_trie_weigh(trie, node, column, stack->count * scale);
	}
}

struct stack_trie stack_trie_pruned(const struct stack_trie *trie, double least, const char *rest)
{
	struct stack_trie pruned = {};
	cleanup_free uint32_t *moved_to = must(calloc(trie->nodes.count + 1, sizeof(*moved_to)));

	for (size_t i = 1; i < trie->nodes.count; i++) {
		const struct trie_node *node = &trie->nodes.items[i];
		bool is_in_rest = node->parent && trie->nodes.items[node->parent].total < least;

		moved_to[i] = is_in_rest
				      ? moved_to[node->parent]
				      : stack_trie_child(&pruned, moved_to[node->parent],
							 node->total < least ? rest : node->label);
	}
	table_for_each(struct trie_weight, weight, &trie->weights)
		stack_trie_weigh(&pruned, moved_to[weight->node], weight->column, weight->weight);
	return pruned;
}

void stack_trie_release(struct stack_trie *trie)
{
	array_free(&trie->nodes);
	table_clear(&trie->children);
	table_clear(&trie->weights);
}
