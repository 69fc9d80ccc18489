#include "view/labels.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"

const char *labels_of_text(struct labels *labels, const char *bytes)
{
	cleanup_free char *text = text_as_printable(bytes, labels->reserved);

	return table_key(table_find_or_add(&labels->texts, text, strlen(text), 0));
}

static char *spell_function(const struct labels *labels, const struct frame *frame,
			    const char *function)
{
	const struct code_source *file = code_file_of(labels->code, frame);

	if (function || !file)
		return must_copy_string(function ?: "[unknown]");

	/* "[vdso]" brings its own brackets. */
	const char *name = *file->path == '[' ? file->path + 1 : basename(file->path);
	int length = *file->path == '[' ? strcspn(name, "]") : strlen(name);

	if (labels->merge_unnamed)
		return must_format("[%.*s]", length, name);
	return must_format("[%.*s+0x%" PRIx64 "]", length, name, frame->offset);
}

const char *label_suffix(enum frame_kind kind)
{
	static const char *const suffixes[] = {
		[FRAME_USER] = "", [FRAME_KERNEL] = "_[k]", [FRAME_JIT] = "_[j]"
	};

	return suffixes[kind];
}

static char *spell_level(const struct labels *labels, const struct frame *frame, size_t level)
{
	struct source_line source = frame_level(frame, level);
	cleanup_free char *function = spell_function(labels, frame, source.function);
	const char *suffix = level ? "_[i]" : label_suffix(frame->kind);

	if (!source.path)
		return must_format("%s%s", function, suffix);
	return must_format("%s (%s:%u)%s", function, basename(source.path), source.line, suffix);
}

static const char *const *labels_of_frame(struct labels *labels, const struct frame *frame)
{
	const char **levels = table_find_or_add(&labels->by_frame, &frame, sizeof(frame),
						frame_levels(frame) * sizeof(*levels));

	for (size_t level = 0; level < frame_levels(frame) && !levels[level]; level++) {
		cleanup_free char *spelling = spell_level(labels, frame, level);

		levels[level] = labels_of_text(labels, spelling);
	}
	return levels;
}

const label_list *labels_of_stack(struct labels *labels, const struct stack_count *stack)
{
	label_list *list = &labels->of_stack;

	list->count = 0;
	*array_add(list) = labels_of_text(labels, *stack->comm ? stack->comm : "[unnamed]");
	if (!stack->complete)
		*array_add(list) = labels_of_text(labels, TRUNCATED_LABEL);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame *frame = code_frame(labels->code, stack->frames[i]);

		memcpy(array_extend(list, frame_levels(frame)), labels_of_frame(labels, frame),
		       frame_levels(frame) * sizeof(*list->items));
	}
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
