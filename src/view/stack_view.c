#include "view/stack_view.h"

#include "view/text.h"

const struct profile *stack_view_goroutines(const struct stack_view *view,
					    const struct trace *trace,
					    const struct traced_target *target)
{
	return view->is_of_waits && trace->start.traits & TRAIT_GOROUTINES ? &target->goroutines
									   : NULL;
}

void stack_view_fill(const struct stack_view *view, const struct trace *trace,
		     struct call_tree *tree)
{
	tree->shows_wakers = view->is_of_waits && trace->start.traits & TRAIT_WAKERS;
	trace_for_each_target(target, trace) {
		const struct profile *goroutines = stack_view_goroutines(view, trace, target);

		call_tree_add(tree, target->strings[TARGET_NAME], view->stacks_of(target));
		if (goroutines)
			call_tree_add(tree, target->strings[TARGET_NAME], goroutines);
	}
	call_tree_sort(tree);
}

char *stack_view_notes(const struct stack_view *view, const struct trace *trace)
{
	struct captured notes;

	view->notes(trace, capture_output(&notes, &(struct output){ .unicode = true }));
	return captured_text(&notes);
}
