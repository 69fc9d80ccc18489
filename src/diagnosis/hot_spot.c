#include "diagnosis/hot_spot.h"

#include "base/cleanup.h"
#include "diagnosis/wait_causes.h"

struct hot_spot hot_spot_find(const struct code *code, const struct profile *profile,
			      bool in_reclaim)
{
	cleanup(table_clear) struct table spots = {};
	struct hot_spot hottest = {};

	table_for_each(struct stack_count, stack, &profile->stacks) {
		if (!stack->depth || is_reclaiming(code, stack) != in_reclaim)
			continue;

		const struct frame *frame =
			code_frame(code, stack->frames[stack_leaf(code, stack)]);
		struct source_line source = frame_level(frame, frame_levels(frame) - 1);
		const char *function = source.function;
		const struct code_source *file = code_file_of(code, frame);
		/* Equal strings are equal pointers. */
		const uintptr_t key[] = { frame->kind, (uintptr_t)(file ? file->path : source.path),
					  (uintptr_t)function };
		struct hot_spot *spot = table_find_or_add(&spots, key, sizeof(key), sizeof(*spot));

		if (!spot->stack || stack->count > spot->stack->count)
			*spot = (struct hot_spot){ frame, function, spot->samples, stack };
		spot->samples += stack->count;
		if (spot->samples > hottest.samples)
			hottest = *spot;
	}
	return hottest;
}
