/*
 * A virtual thread that goes on after a wait gets only its innermost frames back on the stack. The
 * others stay in objects called chunks, and the outermost on the stack returns to a barrier.
 */
#pragma once

#include "scripts/java/methods.h"

/* The frame that runs a virtual thread has only a record of it, and may be padded. */
#define JAVA_ENTRY_SIZE 56
#define JAVA_ENTRY_CONTINUATION_AT 8
#define JAVA_ENTRY_ARGUMENT_WORDS_AT 28
#define JAVA_MAX_ARGUMENT_WORDS 256
#define JAVA_STACK_ALIGNMENT 16ULL

#define java_object_field(walk, object, name) ((object) + java_variable(walk, name, 4))

SCRIPT_FUNCTION java_pointer_at(struct script_walk *walk, __u64 address)
{
	if (!walk)
		return 0;
	if (!java_variable(walk, has_narrow_pointers, 1))
		return script_word(walk, address);

	__u64 narrow = script_read(walk, address, 4);

	return narrow ? java_variable(walk, pointer_base, WORD_SIZE) +
				(narrow << (java_variable(walk, pointer_shift, 4) & 7))
		      : 0;
}

SHARED_INLINE __u64 java_frame_of_entry(__u64 entry)
{
	return (entry + JAVA_ENTRY_SIZE + WORD_SIZE) & -JAVA_STACK_ALIGNMENT;
}

/* Only the arguments of the outermost frame lie between that and the record. */
SCRIPT_FUNCTION java_is_entry(struct script_walk *walk, __u64 entry)
{
	if (!walk)
		return 0;

	__u64 parent = script_word(walk, entry);

	return (!parent || script_is_above(parent, entry)) &&
	       script_word(walk, entry + JAVA_ENTRY_CONTINUATION_AT) >= CODE_PAGE_SIZE &&
	       script_read(walk, entry + JAVA_ENTRY_ARGUMENT_WORDS_AT, 4) <
		       JAVA_MAX_ARGUMENT_WORDS &&
	       java_is_code(walk, script_word(walk, java_frame_of_entry(entry) + WORD_SIZE));
}

/* In a chunk, the frame pointer of an interpreted frame is a distance from where it is saved. */
SHARED_INLINE void java_move_in_chunk(struct script_walk *walk, __u64 sp, __u64 callee_top)
{
	__u64 saved = callee_top - 2ULL * WORD_SIZE;

	script_move_to(walk, sp, saved + script_word(walk, saved) * WORD_SIZE,
		       script_word(walk, callee_top - WORD_SIZE));
}

/* Goes to the innermost frame in that chunk or its parents, or else to the carrier's. */
SCRIPT_FUNCTION java_enter_chunk(struct script_walk *walk, __u64 chunk)
{
	if (!walk)
		return 0;

	struct java_state *state = java_state(walk);

	for (int i = 0; i < 4 && chunk; i++) {
		__u64 stack = java_object_field(walk, chunk, chunk_stack);
		__u64 sp = script_read(walk, java_object_field(walk, chunk, chunk_sp), 4);
		__u64 bottom = script_read(walk, java_object_field(walk, chunk, chunk_bottom), 4);

		if (sp < bottom) {
			state->chunk = chunk;
			state->chunk_end = stack + bottom * WORD_SIZE;
			java_move_in_chunk(walk, stack + sp * WORD_SIZE, stack + sp * WORD_SIZE);
			return 1;
		}
		chunk = java_pointer_at(walk, java_object_field(walk, chunk, chunk_parent));
	}
	state->chunk = 0;
	script_move_to(walk, state->carrier_fp + 2ULL * WORD_SIZE,
		       script_word(walk, state->carrier_fp),
		       script_word(walk, state->carrier_fp + WORD_SIZE));
	return !chunk;
}

SHARED_INLINE __u64 java_leave_chunk(struct script_walk *walk)
{
	return java_enter_chunk(
		walk, java_pointer_at(walk, java_object_field(walk, java_state(walk)->chunk,
							      chunk_parent)));
}

SCRIPT_FUNCTION java_pass_barrier(struct script_walk *walk)
{
	if (!walk || !java_layout(walk)->variables.chunk_stack)
		return 0;
	walk->object = walk->at.sp;
	for (int i = 0; !java_is_entry(walk, walk->object); i++) {
		if (i == JAVA_MAX_ARGUMENT_WORDS / 4)
			return 0;
		walk->object += WORD_SIZE;
	}
	java_state(walk)->carrier_fp = java_frame_of_entry(walk->object);
	walk->object = script_word(walk, walk->object + JAVA_ENTRY_CONTINUATION_AT);
	walk->object =
		java_pointer_at(walk, java_object_field(walk, walk->object, continuation_tail));
	return walk->object != 0;
}
