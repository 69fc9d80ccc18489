/* The text of a profile, whatever its stacks are weighed in. */
#pragma once

#include "view/stack_view.h"

/* The top functions, the pruned call tree and the line on quality. */
void print_stacks(const struct output *output, const struct trace *trace,
		  const struct traced_target *target, const struct profile *profile);
/* "name (12.3%)", or NULL. The caller frees it. */
char *describe_top_function(const struct trace *trace, const struct profile *profile);
/* For standard error, beside a format that has no place for losses and reasons. */
void print_stack_notes(const struct stack_view *view, const struct trace *trace,
		       const struct output *output);
