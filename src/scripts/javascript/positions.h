/* Finds the code that V8 has compiled at an address, and the functions that run there. */
#pragma once

#include "scripts/javascript/functions.h"

#define V8_STREAM_CODE_AT 8
#define V8_CODE_START_AT 40
#define V8_CODE_ALIGNMENT 32ULL
#define V8_PAGE_SIZE (256ULL << 10)
#define V8_MAX_POSITIONS 65536
#define V8_INLINED_SIZE 16
#define V8_INLINED_FUNCTION_AT 8

/* A position has these two, each plus 1. The second says where it was inlined. */
#define v8_offset_in_script(position) ((position) >> 1 & ((1 << 30) - 1))
#define v8_inlining(position) ((position) >> 31 & 0xffff)

/* Seven bits in each byte. */
SHARED_INLINE __u64 v8_take_number(struct script_walk *walk)
{
	__u64 bytes = script_word(walk, v8_state(walk)->next), number = 0;
	__u64 ends = ~bytes & 0x8080808080808080, used = ends ^ (ends - 1);

	bytes &= used;
	for (int i = 0; i < WORD_SIZE; i++)
		number |= (bytes >> 8 * i & 0x7f) << 7 * i;
	v8_state(walk)->next += (used & 0x0101010101010101) * 0x0101010101010101 >> 56;
	return number;
}

SCRIPT_FUNCTION v8_read_position(struct script_walk *walk, __u32 turn)
{
	if (!walk || v8_state(walk)->next >= v8_state(walk)->end)
		return SCRIPT_STOP;
	(void)turn;

	struct v8_state *state = v8_state(walk);

	state->offset +=
		v8_take_number(walk) >> (v8_layout(walk)->version.has_position_flags ? 2 : 1);
	if ((__s64)state->offset > (__s64)state->wanted_offset)
		return SCRIPT_STOP;

	__u64 change = v8_take_number(walk);

	state->position += change >> 1 ^ -(change & 1);
	return SCRIPT_GO_ON;
}
SCRIPT_LOOP(v8_read_position)

/* Sets the state's `position`, to 0 if V8 has kept no table. Offsets start at -1. */
SHARED_INLINE void v8_find_position(struct script_walk *walk, __u64 field, __u64 offset)
{
	struct v8_state *state = v8_state(walk);
	__u64 table = v8_typed_at(walk, field, v8_is(walk, bytes));

	state->position = 0;
	state->offset = -1ULL;
	state->wanted_offset = offset;
	state->next = table + V8_ITEMS_AT;
	state->end = table ? state->next + v8_integer(walk, table + V8_LENGTH_AT) : 0;
	script_repeat(walk, V8_MAX_POSITIONS, v8_read_position);
}

/* The instructions follow the header of their own object, which is found by looking back. */
SCRIPT_FUNCTION v8_look_back(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	(void)turn;

	struct v8_state *state = v8_state(walk);
	__u64 map;

	state->next -= V8_CODE_ALIGNMENT;
	if (!script_copy(walk, &map, sizeof(map), state->next))
		return SCRIPT_STOP;
	if (map % WORD_SIZE != 1 || map >> 48 ||
	    script_read(walk, map - 1 + V8_TYPE_AT, 2) != v8_is(walk, stream))
		return SCRIPT_GO_ON;
	state->stream = state->next;
	return SCRIPT_STOP;
}
SCRIPT_LOOP(v8_look_back)

SCRIPT_FUNCTION v8_code_if_it_holds(struct script_walk *walk, __u64 stream, __u64 place)
{
	if (!walk || v8_object(walk, stream + 1) != stream ||
	    v8_state(walk)->type != v8_is(walk, stream))
		return 0;

	__u64 code = v8_typed_at(walk, stream + V8_STREAM_CODE_AT, v8_is(walk, code));
	__u64 start = stream + v8_is(walk, stream_header);

	v8_state(walk)->offset = place - start;
	return script_word(walk, code + V8_CODE_START_AT) == start &&
			       place - start <
				       script_read(walk, code + v8_layout(walk)->version.code_size,
						   4)
		       ? code
		       : 0;
}

/* Returns 0 for code that is built into V8. Sets the state's `offset` in the instructions. */
SHARED_INLINE __u64 v8_find_code(struct script_walk *walk, __u64 place)
{
	struct v8_state *state = v8_state(walk);
	__u64 aligned = place & -V8_CODE_ALIGNMENT, process = script_mix(walk->query.pid, 1);
	__u64 key = script_mix(process, aligned);
	/* That there is none is believed only for a while, since no object confirms it. */
	__u64 page_key = script_mix(process + walk->query.second, page_of(place) + 1);
	__u64 code =
		script_recall(walk, key) ? v8_code_if_it_holds(walk, walk->memo.value, place) : 0;

	if (code || script_recall(walk, page_key))
		return code;
	state->stream = 0;
	state->next = aligned + V8_CODE_ALIGNMENT - v8_is(walk, stream_header);
	script_repeat(walk, place % V8_PAGE_SIZE / V8_CODE_ALIGNMENT, v8_look_back);
	walk->memo = (struct script_memo){ .value = state->stream };
	script_remember(walk, state->stream ? key : page_key);
	return state->stream ? v8_code_if_it_holds(walk, state->stream, place) : 0;
}

#define v8_deopt_field(walk, name) \
	(v8_state(walk)->deopt + V8_ITEMS_AT + (__u64)v8_is(walk, name) * WORD_SIZE)

/* The function that was optimised. Later versions wrap it. */
SCRIPT_FUNCTION v8_optimised_function(struct script_walk *walk)
{
	__u64 object = walk ? v8_object_at(walk, v8_deopt_field(walk, deopt_shared)) : 0;

	if (!object || v8_state(walk)->type == v8_is(walk, shared))
		return object;
	return v8_typed_at(walk, object + WORD_SIZE, v8_is(walk, shared));
}

/* Returns the function that the state's `position` is in, and sets `next_position` to its call. */
SCRIPT_FUNCTION v8_function_at_position(struct script_walk *walk)
{
	if (!walk)
		return 0;

	struct v8_state *state = v8_state(walk);
	__u64 inlining = v8_inlining(state->position);

	if (!inlining)
		return v8_optimised_function(walk);

	__u64 entry = v8_object_at(walk, v8_deopt_field(walk, deopt_inlined)) + V8_ITEMS_AT +
		      (inlining - 1) * V8_INLINED_SIZE;
	__s32 literal = script_read(walk, entry + V8_INLINED_FUNCTION_AT, 4);

	state->next_position = script_word(walk, entry);
	if (literal < 0)
		return v8_optimised_function(walk);
	return v8_typed_at(walk,
			   v8_object_at(walk, v8_deopt_field(walk, deopt_literals)) + V8_ITEMS_AT +
				   (__u64)literal * WORD_SIZE,
			   v8_is(walk, shared));
}

/* With the state's `position` found. */
SHARED_INLINE __u64 v8_add_inlined(struct script_walk *walk)
{
	struct v8_state *state = v8_state(walk);

	for (int level = 0; level < MAX_INLINED; level++) {
		__u64 shared = v8_function_at_position(walk);
		__u32 flags = v8_inlining(state->position) ? 0 : SCRIPT_ON_STACK;

		if (!shared)
			return script_end(walk, SCRIPT_BROKEN);
		if (v8_add_function(walk, shared, v8_offset_in_script(state->position), flags))
			return SCRIPT_STOP;
		if (flags)
			return SCRIPT_GO_ON;
		state->position = state->next_position;
	}
	return script_end(walk, SCRIPT_TOO_DEEP);
}
