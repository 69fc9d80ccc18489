/* The stacks of both sides of a diff in one tree, and the red and blue flame graph of that. */
#pragma once

#include "view/diff_view.h"
#include "view/stack_trie.h"

struct diff_stacks {
	/* Set by the caller. */
	bool is_of_waits;

	struct labels labels;
	/* Its columns are the sides, in nanoseconds for each second or for each request. */
	struct stack_trie trie;
	enum basis basis;
};

/* `trace` has all of one side in one interval. */
void diff_stacks_add(struct diff_stacks *stacks, const struct diff *diff, enum when when,
		     const struct trace *trace);
void diff_stacks_release(struct diff_stacks *stacks);

/* "CPU time for each request". The caller frees it. */
char *diff_stacks_title(const struct diff_stacks *stacks);
void view_diff_svg(const struct diff_stacks *stacks, const struct shown_diff *shown,
		   const struct output *output);
