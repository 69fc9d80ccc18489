#include "view/labels.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "base/text.h"

#define RECENT_FRAMES 4096

/* A label's key is a letter for its kind, and then its text. Its value is its number. */
#define FIRST_KIND_LETTER 'a'

static const char *intern(struct labels *labels, enum label_kind kind, const char *bytes)
{
	cleanup_free char *text = text_as_printable(bytes, labels->reserved);
	cleanup_free char *key =
		must_format("%c%s", FIRST_KIND_LETTER + (labels->keeps_kinds ? kind : 0), text);
	size_t *number = table_find(&labels->texts, key, strlen(key));

	if (!number) {
		number = table_add(&labels->texts, key, strlen(key), sizeof(*number));
		*number = table_count(&labels->texts) - 1;
	}
	return (const char *)table_key(number) + 1;
}

enum label_kind label_kind(const char *label)
{
	return label[-1] - FIRST_KIND_LETTER;
}

size_t labels_number_of(const struct labels *labels, const char *label)
{
	return *(const size_t *)table_find(&labels->texts, label - 1, strlen(label) + 1);
}

label_list labels_all(const struct labels *labels)
{
	label_list all = {};

	table_for_each(size_t, number, &labels->texts)
		*array_add(&all) = (const char *)table_key(number) + 1;
	return all;
}

const char *labels_of_group(struct labels *labels, const char *name)
{
	return intern(labels, LABEL_GROUP, name);
}

static const char *labels_of_thread(struct labels *labels, const struct stack_count *stack)
{
	cleanup_free char *name = must_copy_string(*stack->comm ? stack->comm : "[unnamed]");
	char *end = name;

	for (const char *at = name; *at; at++)
		if (!labels->is_for_comparing || !isdigit((unsigned char)*at))
			*end++ = *at;
		else if (end == name || end[-1] != '#')
			*end++ = '#';
	*end = '\0';
	return intern(labels, LABEL_GROUP, name);
}

const char *labels_of_truncation(struct labels *labels)
{
	return intern(labels, LABEL_TRUNCATED, TRUNCATED_LABEL);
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

const char *label_suffix(const struct frame *frame)
{
	static const char *const suffixes[] = {
		[FRAME_USER] = "", [FRAME_KERNEL] = KERNEL_SUFFIX, [FRAME_JIT] = "_[j]"
	};

	return frame->role == FRAME_IS_SCRIPT ? SCRIPT_SUFFIX : suffixes[frame->kind];
}

static char *spell_level(const struct labels *labels, const struct frame *frame, size_t level)
{
	struct source_line source = frame_level(frame, level);
	cleanup_free char *function = spell_function(labels, frame, source.function);
	const char *suffix = level ? "_[i]" : label_suffix(frame);

	if (!source.path || labels->is_for_comparing)
		return must_format("%s%s", function, suffix);
	if (!source.line && frame->role == FRAME_IS_SCRIPT)
		return must_format("%s (%s)%s", function, basename(source.path), suffix);
	return must_format("%s (%s:%u)%s", function, basename(source.path), source.line, suffix);
}

static enum label_kind kind_of(const struct frame *frame, size_t level)
{
	if (level)
		return LABEL_INLINED;
	if (frame->kind == FRAME_KERNEL)
		return LABEL_KERNEL;
	if (frame->role == FRAME_IS_SCRIPT)
		return LABEL_SCRIPT;
	if (frame->kind == FRAME_JIT)
		return LABEL_JIT;
	return frame->name ? LABEL_USER : LABEL_UNNAMED;
}

const char *const *labels_of_frame(struct labels *labels, const struct frame *frame)
{
	const char **levels = table_find_or_add(&labels->by_frame, &frame, sizeof(frame),
						frame_levels(frame) * sizeof(*levels));

	for (size_t level = 0; level < frame_levels(frame) && !levels[level]; level++) {
		cleanup_free char *spelling = spell_level(labels, frame, level);

		levels[level] = intern(labels, kind_of(frame, level), spelling);
	}
	return levels;
}

/* Sorting stacks asks for the same few frames again and again. */
const struct frame_labels *labels_of_number(struct labels *labels, uint32_t number)
{
	labels->recent = labels->recent ?: must(calloc(RECENT_FRAMES, sizeof(*labels->recent)));

	struct frame_labels *recent = &labels->recent[number % RECENT_FRAMES];

	if (number && recent->number == number)
		return recent;

	const struct frame *frame = code_frame(labels->code, number);

	recent->number = number;
	recent->count = code_shown_levels(labels->code, frame);
	recent->items = recent->count ? labels_of_frame(labels, frame) : NULL;
	return recent;
}

const label_list *labels_of_stack(struct labels *labels, const struct stack_count *stack)
{
	label_list *list = &labels->of_stack;

	list->count = 0;
	*array_add(list) = labels_of_thread(labels, stack);
	if (!stack->complete)
		*array_add(list) = labels_of_truncation(labels);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame_labels *shown = labels_of_number(labels, stack->frames[i]);

		if (shown->count)
			memcpy(array_extend(list, shown->count), shown->items,
			       shown->count * sizeof(*list->items));
	}
	return list;
}

void labels_forget_frames(struct labels *labels)
{
	table_clear(&labels->by_frame);
	free(take_pointer(labels->recent));
}

void labels_release(struct labels *labels)
{
	table_clear(&labels->texts);
	labels_forget_frames(labels);
	array_free(&labels->of_stack);
}
