#include "view/function_list.h"

struct function {
	struct function_share share;
	uint64_t label_self;
	/* So that a recursive function counts once in a stack. */
	const struct stack_count *last_stack;
};

struct sums {
	struct table functions;
	struct table self_by_label;
};

static int compare_functions(const void *left, const void *right)
{
	const struct function_share *a = left, *b = right;

	return compare_numbers(b->self, a->self) ?:
		       compare_numbers(b->total, a->total) ?:
							     strcmp(a->label, b->label);
}

static bool is_scheduler(const struct frame *frame)
{
	return frame->kind == FRAME_KERNEL && frame->name && strstr(frame->name, "schedule");
}

static size_t leaf_of(const struct code *code, const struct stack_count *stack)
{
	size_t leaf = stack_leaf(code, stack);

	/* Every wait ends in the scheduler, which says nothing of what it is for. */
	while ((stack->ended || stack->open) && leaf &&
	       is_scheduler(code_frame(code, stack->frames[leaf])))
		leaf--;
	return leaf;
}

static void add(struct sums *sums, const struct stack_count *stack, const struct frame *frame,
		const char *label, bool is_leaf)
{
	/* Equal strings are equal pointers. The lines of a script's function add up. */
	bool is_script = frame->role == FRAME_IS_SCRIPT && frame->name;
	const char *key[] = { is_script ? frame->name : label,
			      is_script ? frame_level(frame, 0).path : NULL };
	struct function *function =
		table_find_or_add(&sums->functions, key, sizeof(key), sizeof(*function));

	function->share.label = function->share.label ?: label;
	function->share.total += function->last_stack != stack ? stack->count : 0;
	function->last_stack = stack;
	if (!is_leaf)
		return;

	uint64_t *self =
		table_find_or_add(&sums->self_by_label, &label, sizeof(label), sizeof(*self));

	function->share.self += stack->count;
	*self += stack->count;
	if (*self > function->label_self) {
		function->label_self = *self;
		function->share.label = label;
	}
}

function_list function_list_of(const struct profile *profile, struct labels *labels)
{
	struct sums sums = {};
	function_list functions = {};

	table_for_each(struct stack_count, stack, &profile->stacks) {
		size_t leaf = stack->depth ? leaf_of(labels->code, stack) : 0;

		for (size_t i = 0; i < stack->depth; i++) {
			const struct frame *frame = code_frame(labels->code, stack->frames[i]);
			size_t levels = code_shown_levels(labels->code, frame);

			for (size_t level = 0; level < levels; level++)
				add(&sums, stack, frame, labels_of_frame(labels, frame)[level],
				    i == leaf && level + 1 == levels);
		}
	}
	table_for_each(struct function, function, &sums.functions)
		*array_add(&functions) = function->share;
	table_clear(&sums.functions);
	table_clear(&sums.self_by_label);
	array_sort(&functions, compare_functions);
	return functions;
}
