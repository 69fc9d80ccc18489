#include "view/flame_tree.h"

/* `text` comes from the tree's labels, so its address stands for it. */
static struct call_node *descend(struct flame_tree *tree, struct call_node *parent,
				 enum box_kind kind, const char *text, uint64_t weight)
{
	const uintptr_t key[] = { kind, (uintptr_t)text };
	struct box_label *label = table_find(&tree->box_labels, key, sizeof(key));

	if (!label) {
		size_t size = strlen(text) + 1;

		label = table_add(&tree->box_labels, key, sizeof(key), sizeof(*label) + size);
		label->number = table_count(&tree->box_labels) - 1;
		label->kind = kind;
		memcpy(label->text, text, size);
	}
	return call_tree_descend(&tree->calls, parent, label->text, weight);
}

static enum box_kind kind_of(const struct frame *frame, size_t level)
{
	if (level)
		return BOX_INLINED;
	if (frame->kind == FRAME_KERNEL)
		return BOX_KERNEL;
	if (frame->kind == FRAME_JIT)
		return BOX_JIT;
	return frame->name ? BOX_USER : BOX_UNNAMED;
}

static void add_stack(struct flame_tree *tree, const char *all, const char *target,
		      const struct stack_count *stack)
{
	const char **text = labels_of_stack(&tree->labels, stack)->items;
	struct call_node *node = descend(tree, &tree->calls.root, BOX_GROUP, all, stack->count);

	node = descend(tree, node, BOX_GROUP, target, stack->count);
	node = descend(tree, node, BOX_GROUP, *text++, stack->count);
	if (!stack->complete)
		node = descend(tree, node, BOX_TRUNCATED, *text++, stack->count);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = code_frame(tree->labels.code, stack->frames[i]);

		for (size_t level = 0; level < frame_levels(frame); level++)
			node = descend(tree, node, kind_of(frame, level), *text++, stack->count);
	}
	node->self += stack->count;
}

void flame_tree_fill(struct flame_tree *tree, const struct stack_view *view,
		     const struct trace *trace)
{
	tree->labels =
		(struct labels){ .code = &trace->code, .reserved = "", .merge_unnamed = true };

	const char *all = labels_of_text(&tree->labels, "all");

	array_for_each(target, &trace->targets) {
		const char *name = labels_of_text(&tree->labels, target->strings[TARGET_NAME]);

		table_for_each(struct stack_count, stack, &view->stacks_of(target)->stacks)
			if (stack->count)
				add_stack(tree, all, name, stack);
	}
	call_tree_sort(&tree->calls);
	tree->walk = call_tree_walk(&tree->calls);
}

void flame_tree_release(struct flame_tree *tree)
{
	array_free(&tree->walk);
	call_tree_release(&tree->calls);
	table_clear(&tree->box_labels);
	labels_release(&tree->labels);
}
