/* Folded stacks, flame graphs and pprof, for any command that weighs stacks. */
#pragma once

#include "view/call_tree.h"
#include "view/view.h"

/* What the `count` of a stack is. */
enum stack_unit {
	UNIT_SAMPLES,
	UNIT_NANOSECONDS,
};

struct stack_view {
	const char *title;     /* "CPU time" */
	const char *time_type; /* pprof's word for it: "cpu" */
	enum stack_unit unit;
	const struct profile *(*stacks_of)(const struct traced_target *target);
	/* Prints quality, losses, and why a target is empty. */
	view_function *notes;
	/* Whether the trace's wakers and goroutines belong to it, if they were asked for. */
	bool is_of_waits;
};

void folded_print(const struct stack_view *view, const struct trace *trace,
		  const struct output *output);
void flame_print(const struct stack_view *view, const struct trace *trace,
		 const struct output *output);
void pprof_print(const struct stack_view *view, const struct trace *trace,
		 const struct output *output);

/* NULL if it has none. */
const struct profile *stack_view_goroutines(const struct stack_view *view,
					    const struct trace *trace,
					    const struct traced_target *target);
/* Adds all targets, and sorts. */
void stack_view_fill(const struct stack_view *view, const struct trace *trace,
		     struct call_tree *tree);
/* The view's notes as lines of printable text. The caller frees them. */
char *stack_view_notes(const struct stack_view *view, const struct trace *trace);
