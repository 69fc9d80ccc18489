/* The boxes of a flame graph: one for all, then targets, threads and frames. */
#pragma once

#include "view/labels.h"
#include "view/stack_view.h"

/* Taken from the frame and never from its name, which a container chooses. */
enum box_kind {
	BOX_USER,
	BOX_INLINED,
	BOX_JIT,
	BOX_KERNEL,
	BOX_UNNAMED,
	BOX_TRUNCATED,
	BOX_GROUP,
	BOX_KIND_COUNT,
};

struct box_label {
	size_t number; /* 0, 1, ... in the order of `box_labels` */
	enum box_kind kind;
	char text[];
};

struct flame_tree {
	struct labels labels;
	struct table box_labels;
	struct call_tree calls;
	call_walk walk; /* empty if there is no stack */
};

void flame_tree_fill(struct flame_tree *tree, const struct stack_view *view,
		     const struct trace *trace);
void flame_tree_release(struct flame_tree *tree);

static inline const struct box_label *box_label_of(const struct call_node *node)
{
	return (const struct box_label *)(node->label - offsetof(struct box_label, text));
}
