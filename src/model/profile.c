#include "model/profile.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "model/tally.h"
#include "stream/reader.h"

#define STUCK_PERCENT 95

struct stack_key {
	char comm[16];
	uint32_t complete;
	uint32_t facts;
	uint32_t frames[];
};

struct stack_count *profile_add_stack(struct profile *profile, const struct stack_count *like,
				      uint32_t end)
{
	size_t frames_size = like->depth * sizeof(*like->frames);
	size_t key_size = sizeof(struct stack_key) + frames_size;
	cleanup_free struct stack_key *key = must(calloc(1, key_size));

	memcpy(key->comm, like->comm, strnlen(like->comm, sizeof(key->comm) - 1));
	key->complete = end == STACK_WHOLE;
	key->facts = like->facts;
	memcpy(key->frames, like->frames, frames_size);

	struct stack_count *stack =
		table_find_or_add(&profile->stacks, key, key_size, sizeof(*stack));
	const struct stack_key *stored = table_key(stack);

	if (!stack->comm)
		*stack = (struct stack_count){ .comm = stored->comm,
					       .complete = stored->complete,
					       .frames = stored->frames,
					       .depth = like->depth,
					       .facts = like->facts };
	stack->count += like->count;
	profile->samples += like->count;
	profile->ends[end < STACK_END_COUNT ? end : STACK_UNREADABLE] += like->count;
	return stack;
}

/* `comm` is NULL for that of the record's thread. */
static struct stack_count *add_stack(struct profile *profile, const struct record *record,
				     const char *comm, uint32_t facts, uint64_t weight)
{
	const struct sample_record *sample = record_body(record);
	size_t frames_size;
	const void *frames = record_tail(record, &frames_size);

	profile->copied += sample->was_copied ? weight : 0;
	return profile_add_stack(profile,
				 &(struct stack_count){ .comm = comm ?: sample->thread.comm,
							.frames = frames,
							.depth = frames_size / sizeof(uint32_t),
							.count = weight,
							.facts = facts },
				 sample->end);
}

const struct stack_count *profile_add_sample(struct profile *profile, const struct record *record)
{
	return add_stack(profile, record, NULL, 0, 1);
}

void profile_add_wait(struct profile *profile, const struct record *record)
{
	const struct wait_record *wait = record_body(record);
	struct stack_count *stack = add_stack(profile, record, NULL, wait->facts, wait->total_ns);

	stack->ended += wait->ended;
	stack->open += wait->open;
	if (wait->open && wait->open_ns)
		*array_add(&profile->open_waits) =
			(struct aged_wait){ stack, wait->open, wait->open_ns };
}

void profile_add_goroutines(struct profile *profile, const struct record *record)
{
	const struct goroutines_record *parked = record_body(record);
	struct stack_count *stack = add_stack(profile, record, GOROUTINE_COMM, 0, parked->total_ns);

	stack->ended += parked->samples;
	stack->holding_frames = parked->holding_frames;
}

void profile_count_stuck(struct profile *profile, uint64_t interval_ns)
{
	uint64_t stuck_ns = interval_ns / 100 * STUCK_PERCENT;

	/* The first release kept no ages. There, a stack's sum tells only if all are stuck. */
	table_for_each(struct stack_count, stack, &profile->stacks)
		stack->stuck = !profile->open_waits.count && stack->open && !stack->ended &&
					       stack->count / stack->open >= MAX(stuck_ns, 1)
				       ? stack->open
				       : 0;
	array_for_each(wait, &profile->open_waits)
		wait->stack->stuck += wait->open_ns >= stuck_ns ? wait->threads : 0;
}

void profile_clear(struct profile *profile)
{
	table_clear(&profile->stacks);
	array_free(&profile->open_waits);
	*profile = (struct profile){};
}

static int compare_stacks(const void *left, const void *right)
{
	const struct stack_count *a = *(void *const *)left, *b = *(void *const *)right;

	return compare_numbers(b->count, a->count) ?:
		       compare_numbers(a->depth, b->depth) ?:
							     memcmp(table_key(a), table_key(b), table_key_size(a));
}

stack_list profile_sorted(const struct profile *profile)
{
	stack_list list = {};

	table_for_each(struct stack_count, stack, &profile->stacks)
		*array_add(&list) = stack;
	array_sort(&list, compare_stacks);
	return list;
}

bool stacks_have_same_frames(const struct stack_count *a, const struct stack_count *b)
{
	return a->depth == b->depth &&
	       memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames)) == 0;
}

const struct frame *stack_script_frame(const struct code *code, const struct stack_count *stack)
{
	const struct frame *of_library = NULL;

	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);
		const char *path = frame_level(frame, 0).path;

		if (frame->role != FRAME_IS_SCRIPT || !frame->name || !path)
			continue;
		if (!frame->runtime || !script_is_library(frame->runtime, path))
			return frame;
		of_library = of_library ?: frame;
	}
	return of_library;
}

size_t stack_leaf(const struct code *code, const struct stack_count *stack)
{
	size_t leaf = stack->depth - 1;

	while (leaf && !code_shown_levels(code, code_frame(code, stack->frames[leaf])))
		leaf--;
	for (size_t i = leaf + 1; !code->shows_dispatch && i-- > 0;) {
		const struct frame *frame = code_frame(code, stack->frames[i]);

		if (frame->role == FRAME_IS_SCRIPT)
			return i;
		if (!frame_is_of_interpreter(frame))
			break;
	}
	return leaf;
}

struct profile_quality profile_quality(const struct profile *profile, const struct code *code)
{
	cleanup(table_clear) struct table unnamed = {}; /* by file */
	struct profile_quality quality = {};
	uint64_t most_unnamed = 0;

	table_for_each(struct stack_count, stack, &profile->stacks) {
		quality.whole_samples += stack->complete ? stack->count : 0;
		for (size_t i = 0; i < stack->depth; i++) {
			const struct frame *frame = code_frame(code, stack->frames[i]);

			/* Its symbols would not name the script's functions. */
			if (frame->is_dispatch || (frame_is_of_interpreter(frame) && !frame->name))
				continue;
			quality.frames += stack->count;

			uint64_t *count = frame->name ? &quality.named_frames
						      : table_find_or_add(&unnamed, &frame->file,
									  sizeof(frame->file),
									  sizeof(*count));

			*count += stack->count;
			if (!frame->name && frame->file && *count > most_unnamed) {
				most_unnamed = *count;
				quality.least_named_file = code_file_of(code, frame)->path;
			}
		}
	}
	return quality;
}
