/* Stacks merged by the labels of their frames. */
#pragma once

#include <stdint.h>

#include "base/memory.h"
#include "base/table.h"

struct call_node {
	const char *label;
	uint64_t total;
	uint64_t self;
	ARRAY(struct call_node *) children;
};

struct call_tree {
	struct call_node root;
	struct table nodes; /* by parent and label */
};

struct call_visit {
	const struct call_node *node;
	size_t depth; /* 0 for the root's children */
	/* The total of all that comes before it, beside it and beside its ancestors. */
	uint64_t start;
};

typedef ARRAY(struct call_visit) call_walk;

/* Adds `count` to the child with this label. Labels are compared as pointers, and not copied. */
struct call_node *call_tree_descend(struct call_tree *tree, struct call_node *parent,
				    const char *label, uint64_t count);
/* Puts each node's largest child first. */
void call_tree_sort(struct call_tree *tree);
/* All below the root, each node followed by its descendants. The caller frees the array. */
call_walk call_tree_walk(const struct call_tree *tree);
void call_tree_release(struct call_tree *tree);
