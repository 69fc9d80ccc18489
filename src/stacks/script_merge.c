/*
 * Each native frame of the interpreter's entry function runs one group of script frames: the one
 * that native code has called, and those that it has called in turn.
 */
#include "stacks/script_merge.h"

#include <fnmatch.h>

#include "stacks/interpreters.h"

typedef ARRAY(size_t) index_list;

/* Code that its JIT compiler has made. Other generated code is not left by that rule. */
static bool is_compiled_script(const struct interpreter *interpreter, const place_list *places,
			       size_t index)
{
	return places->items[index].kind == FRAME_JIT && interpreter->jit_row.kind && index &&
	       places->items[index - 1].address - interpreter->code.start <
		       interpreter->code.end - interpreter->code.start;
}

static bool is_entry(const struct interpreter *interpreter, const place_list *places, size_t index)
{
	uint64_t address = places->items[index].address;

	for (size_t i = 0; i < MAX_ENTRY_SPANS; i++)
		if (address >= interpreter->entry[i].start && address < interpreter->entry[i].end)
			return true;
	return interpreter->runtime && interpreter->runtime->jit_replaces_entry &&
	       is_compiled_script(interpreter, places, index);
}

enum script_activity script_merge_activity(const struct interpreter *interpreter,
					   const place_list *places, bool is_whole)
{
	for (size_t i = places->count; i-- > 0;) {
		if (places->items[i].kind == FRAME_JIT && interpreter->jit_row.kind)
			return SCRIPT_RUNS_COMPILED;
		if (is_entry(interpreter, places, i))
			return SCRIPT_RUNS;
	}
	return is_whole ? SCRIPT_DOES_NOT_RUN : SCRIPT_MAY_RUN;
}

static const struct script_runtime *owner_of(const struct interpreter *interpreter,
					     const place_list *places, size_t index)
{
	const struct code_file *file = places->items[index].file;

	if (is_compiled_script(interpreter, places, index))
		return interpreter->runtime;
	return file && file->interpreter ? file->interpreter->runtime : NULL;
}

/* Below a greenlet's own frames lie those of whichever code started it, which is not running. */
static void drop_other_stacks(const struct interpreter *interpreter, const place_list *places,
			      index_list *entries, size_t groups)
{
	const char *pattern = interpreter->runtime->stack_switcher;
	size_t dropped = 0;

	if (!pattern || entries->count <= groups)
		return;
	for (size_t i = 0, passed = 0; passed <= entries->count - groups; i++) {
		const struct code_file *file = places->items[i].file;

		if (i == entries->items[passed])
			passed++;
		else if (file && fnmatch(pattern, basename(file->path), 0) == 0)
			dropped = passed;
	}
	entries->count -= dropped;
	memmove(entries->items, entries->items + dropped, entries->count * sizeof(*entries->items));
}

static size_t count_groups(const struct script_calls *script)
{
	size_t groups = 0;

	for (size_t i = 0; i < script->calls.count; i++)
		groups +=
			script->calls.items[i].flags & SCRIPT_ENTRY || i + 1 == script->calls.count;
	return groups;
}

/* For each group, outermost first: how many native frames come before it. */
static index_list place_groups(const struct interpreter *interpreter, const place_list *places,
			       bool is_whole, const struct script_calls *script)
{
	size_t groups = count_groups(script), after_own = 0;
	index_list entries = {}, before = {};

	if (!groups)
		return before;
	for (size_t i = 0; i < places->count; i++) {
		if (is_entry(interpreter, places, i))
			*array_add(&entries) = i;
		if (owner_of(interpreter, places, i))
			after_own = i + 1;
	}
	drop_other_stacks(interpreter, places, &entries, groups);

	/*
	 * The innermost entry may be just starting or ending, and lack its group or its native
	 * frame. So pairs are made from the outside, unless frames are missing there.
	 */
	bool is_from_outside =
		is_whole && script->end == SCRIPT_WHOLE && entries.count <= groups + 1;
	ssize_t entry = is_from_outside ? 0 : (ssize_t)entries.count - (ssize_t)groups;

	for (; before.count < groups; entry++)
		*array_add(&before) = entry < 0			      ? 0
				      : (size_t)entry < entries.count ? entries.items[entry] + 1
								      : after_own;
	array_free(&entries);
	return before;
}

static void give_role(const struct interpreter *interpreter, place_list *places, size_t index,
		      const index_list *before)
{
	const struct script_runtime *owner = owner_of(interpreter, places, index);
	struct place *place = &places->items[index];

	if (!owner)
		return;
	place->language = owner->language;
	if (!before->count)
		place->role = FRAME_IS_INTERPRETER;
	else if (index < before->items[before->count - 1] || is_entry(interpreter, places, index))
		place->role = FRAME_IS_DISPATCH;
	else
		place->role = FRAME_IS_HELPER;
	/* Generated code has one frame for each address, whatever the stack. */
	if (place->kind == FRAME_JIT)
		place->role = FRAME_IS_DISPATCH;
}

void script_merge(const struct interpreter *interpreter, place_list *places, bool is_whole,
		  const struct script_calls *script, merged_list *merged)
{
	index_list before = place_groups(interpreter, places, is_whole, script);
	size_t group = 0, left = script->calls.count;

	merged->count = 0;
	for (size_t index = 0; index <= places->count; index++) {
		for (; group < before.count && before.items[group] <= index; group++) {
			do {
				array_add(merged)->script_frame =
					script->calls.items[--left].look->frame;
			} while (left && !(script->calls.items[left - 1].flags & SCRIPT_ENTRY));
		}
		if (index == places->count)
			break;
		give_role(interpreter, places, index, &before);
		array_add(merged)->place = &places->items[index];
	}
	array_free(&before);
}
