#include "view/stack_line.h"

#include "base/cleanup.h"
#include "view/labels.h"

#define MAX_STACK_FRAMES 8

void print_stack_line(const struct output *output, const struct trace *trace,
		      const struct stack_count *stack, bool keeps_leaf)
{
	cleanup(labels_release) struct labels labels = { .code = &trace->code,
							 .reserved = "",
							 .merge_unnamed = true };
	struct stack_count own = *stack;

	while (own.depth &&
	       code_frame(&trace->code, own.frames[own.depth - 1])->kind == FRAME_KERNEL)
		own.depth--;

	const label_list *list = labels_of_stack(&labels, stack);

	fprintf(output->file, "%s%s", list->items[0], stack->depth ? ":" : "");
	if (keeps_leaf && own.depth && own.depth < stack->depth)
		fprintf(output->file, " %s%s <", list->items[list->count - 1],
			own.depth + 1 < stack->depth ? " < ..." : "");
	list = labels_of_stack(&labels, own.depth ? &own : stack);
	for (size_t i = list->count - 1, shown = 0; i > 0; i--) {
		/* Such as the unnamed functions of one file. */
		if (shown && list->items[i] == list->items[i + 1])
			continue;
		if (shown++ == MAX_STACK_FRAMES) {
			fputs(" < ...", output->file);
			break;
		}
		fprintf(output->file, "%s %s", shown > 1 ? " <" : "", list->items[i]);
	}
	fputc('\n', output->file);
}
