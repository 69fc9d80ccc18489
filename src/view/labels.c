#include "view/labels.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"

const char *labels_of_text(struct labels *labels, const char *bytes)
{
	cleanup_free char *text = text_as_printable(bytes, labels->reserved);

	return table_key(table_find_or_add(&labels->texts, text, strlen(text), 0));
}

static char *spell_frame(const struct labels *labels, const struct frame *frame)
{
	static const char *const suffixes[] = {
		[FRAME_USER] = "", [FRAME_KERNEL] = "_[k]", [FRAME_JIT] = "_[j]"
	};
	const struct code_source *file = code_file_of(labels->code, frame);
	const char *suffix = suffixes[frame->kind];

	if (frame->name || !file)
		return must_format("%s%s", frame->name ?: "[unknown]", suffix);

	/* "[vdso]" brings its own brackets. */
	const char *name = basename(file->path) + (*file->path == '[');
	int length = *file->path == '[' ? strcspn(name, "]") : strlen(name);

	if (labels->merge_unnamed)
		return must_format("[%.*s]%s", length, name, suffix);
	return must_format("[%.*s+0x%" PRIx64 "]%s", length, name, frame->offset, suffix);
}

static const char *label_of_frame(struct labels *labels, uint32_t number)
{
	const char **label =
		table_find_or_add(&labels->by_frame, &number, sizeof(number), sizeof(*label));

	if (!*label) {
		cleanup_free char *spelling = spell_frame(labels, code_frame(labels->code, number));

		*label = labels_of_text(labels, spelling);
	}
	return *label;
}

const label_list *labels_of_stack(struct labels *labels, const struct stack_count *stack)
{
	label_list *list = &labels->of_stack;

	list->count = 0;
	*array_add(list) = labels_of_text(labels, *stack->comm ? stack->comm : "[unnamed]");
	if (!stack->complete)
		*array_add(list) = labels_of_text(labels, TRUNCATED_LABEL);
	for (size_t i = 0; i < stack->depth; i++)
		*array_add(list) = label_of_frame(labels, stack->frames[i]);
	return list;
}

void labels_fill_tree(struct labels *labels, const struct profile *profile, struct call_tree *tree,
		      struct call_node *parent)
{
	table_for_each(struct stack_count, stack, &profile->stacks) {
		const label_list *list = labels_of_stack(labels, stack);
		struct call_node *node = parent;

		array_for_each(label, list)
			node = call_tree_descend(tree, node, *label, stack->count);
		node->self += stack->count;
	}
}

void labels_release(struct labels *labels)
{
	table_clear(&labels->texts);
	table_clear(&labels->by_frame);
	array_free(&labels->of_stack);
}
