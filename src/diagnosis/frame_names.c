#include "diagnosis/frame_names.h"

#include <fnmatch.h>
#include <stdio.h>

#include "base/parse.h"

bool is_one_of(const char *name, const char *const *patterns)
{
	for (; name && *patterns; patterns++)
		if (fnmatch(*patterns, name, 0) == 0)
			return true;
	return false;
}

bool is_c_function(const char *name, const char *const *patterns)
{
	char plain[128];

	if (!name)
		return false;
	name += strspn(name, "_");
	name = after_prefix(name, "GI_") ?: name;
	name += strspn(name, "_");
	snprintf(plain, sizeof(plain), "%.*s", (int)strcspn(name, "."), name);
	return is_one_of(plain, patterns);
}

bool in_kernel(const struct code *code, const struct stack_count *stack,
	       const char *const *patterns)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind == FRAME_KERNEL && is_c_function(frame->name, patterns))
			return true;
	}
	return false;
}

bool is_from(const struct code *code, const struct frame *frame, const char *pattern)
{
	const struct code_source *file = code_file_of(code, frame);

	return file && fnmatch(pattern, basename(file->path), 0) == 0;
}

bool in_program(const struct code *code, const struct stack_count *stack,
		const char *const *patterns)
{
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->kind != FRAME_KERNEL && is_one_of(frame->name, patterns))
			return true;
	}
	return false;
}

bool in_file(const struct code *code, const struct stack_count *stack, const char *pattern)
{
	for (size_t i = stack->depth; i-- > 0;)
		if (is_from(code, code_frame(code, stack->frames[i]), pattern))
			return true;
	return false;
}
