/*
 * Stacks merged by their labels. A node for each frame of each stack would take many times the
 * memory of the stacks. So they are only sorted, and a node is a range of them, made when asked
 * for.
 */
#pragma once

#include "model/links.h"
#include "view/labels.h"

/* A stack, as the labels from the root to its leaf. */
struct call_path {
	const struct stack_count *stack;
	const char *target, *thread;
	/* If its waker's stack follows: that, a label between the two, and the labels before it. */
	const struct stack_count *waker;
	const char *joint;
	uint32_t own_length;
	uint64_t weight;
	uint32_t length;
	uint32_t shared; /* how many of its first labels the path before it has too */
};

/* How far a path has been read. */
struct path_reader {
	const struct call_path *path;
	size_t depth;
	size_t frame, level;
};

struct call_tree {
	/* Set by the caller. */
	struct labels labels;
	const char *top; /* a label above all others, or NULL */
	bool shows_wakers;

	ARRAY(struct call_path) paths;
	uint64_t total;
	struct path_reader reader;
};

struct call_node {
	const char *label;
	uint64_t total, self;
	/* The total of all that comes before it, beside it and beside its ancestors. */
	uint64_t start;
	/* Its paths, but for those that end in it. */
	uint32_t first, end;
	uint32_t first_own; /* of those */
	uint32_t level;	    /* 0 for the root, which has no label */
};

typedef ARRAY(struct call_node) call_list;

/* Adds a profile, below a node for its target unless that is NULL. */
void call_tree_add(struct call_tree *tree, const char *target, const struct profile *profile);
/* Once all have been added. */
void call_tree_sort(struct call_tree *tree);
void call_tree_release(struct call_tree *tree);

struct call_node call_tree_root(const struct call_tree *tree);
/* Those with a total of `least` or more, largest first. The caller frees the array. */
call_list call_tree_children(struct call_tree *tree, const struct call_node *parent,
			     uint64_t least);

static inline bool call_node_has_children(const struct call_node *node)
{
	return node->first < node->end;
}

/* Visits the nodes below the root, each followed by its descendants. */
struct call_walk {
	/* Set by the caller. */
	struct call_tree *tree;
	uint64_t least;

	struct call_node node;
	/* Of its children, the total of those that will be visited. */
	uint64_t visited_below;
	call_list pending;
};

/* Moves to the next node. It has freed its memory once it returns false. */
bool call_walk_next(struct call_walk *walk);
