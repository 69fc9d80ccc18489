/* Stacks merged by their labels, with a weight in each of several columns. It outlasts intervals.
 */
#pragma once

#include "view/labels.h"

struct trie_node {
	const char *label; /* NULL for the root, which is node 0 */
	uint32_t parent;   /* always an earlier node */
	double total;	   /* over all columns, with its descendants */
};

struct trie_weight {
	uint32_t node, column;
	double weight;
};

struct stack_trie {
	ARRAY(struct trie_node) nodes;
	struct table children; /* from a parent and a label to a node's index */
	struct table weights;  /* of struct trie_weight, for the stacks that end in a node */
};

/* The index of a child, which is made if need be. */
uint32_t stack_trie_child(struct stack_trie *trie, uint32_t parent, const char *label);
void stack_trie_weigh(struct stack_trie *trie, uint32_t node, uint32_t column, double weight);
/* Adds each stack below the node `top`, with its count times `scale`. */
void stack_trie_add(struct stack_trie *trie, struct labels *labels, uint32_t top,
		    const struct profile *profile, uint32_t column, double scale);
/* A copy in which the callees with less than `least` are one node, with the label `rest`. */
struct stack_trie stack_trie_pruned(const struct stack_trie *trie, double least, const char *rest);
void stack_trie_release(struct stack_trie *trie);
