/* How a stack reads as text: the thread's name, then a label for each frame, outermost first. */
#pragma once

#include "model/call_tree.h"
#include "model/profile.h"

#define TRUNCATED_LABEL "[truncated]"

typedef ARRAY(const char *) label_list;

struct labels {
	const struct code *code;
	/* ASCII characters to escape, besides what is not printable. */
	const char *reserved;
	/* Without offsets, so that the unnamed code of one file adds up. */
	bool merge_unnamed;

	struct table texts;
	struct table by_frame;
	label_list of_stack;
};

/* What follows the name of a kernel or JIT function. */
const char *label_suffix(enum frame_kind kind);

/* Escaped, and kept until the labels are released. Equal texts are equal pointers. */
const char *labels_of_text(struct labels *labels, const char *bytes);
/* The list lasts until the next call. */
const label_list *labels_of_stack(struct labels *labels, const struct stack_count *stack);
/* Adds all of a profile below `parent`. */
void labels_fill_tree(struct labels *labels, const struct profile *profile, struct call_tree *tree,
		      struct call_node *parent);
void labels_release(struct labels *labels);
