/*
 * V8: its frames are on the thread's stack and keep frame pointers, so the walk of native frames
 * passes them by itself. This one goes the same way, and says what runs in each.
 */
#pragma once

#include "scripts/javascript/positions.h"

/* In bytes below the frame pointer. A frame that runs no function has its type, times 2. */
#define V8_FRAME_TYPE_AT 8
#define V8_FUNCTION_AT 16
#define V8_BYTECODE_AT 32
#define V8_BYTECODE_OFFSET_AT 40
#define V8_MAX_FRAME_TYPE 64
/* An entry from native code saves the registers, and then the frame that called that code. */
#define V8_ENTRY_WORDS 28
#define V8_MAX_TRIALS 2048

SHARED_INLINE __u64 v8_frame_type(struct script_walk *walk, __u64 frame)
{
	__u64 mark = script_word(walk, frame - V8_FRAME_TYPE_AT);

	return mark % 2 == 0 && mark < 2ULL * V8_MAX_FRAME_TYPE ? mark / 2 : 0;
}

/* Whether the slot is a part of the frame at `walk->at` yet. */
SHARED_INLINE _Bool v8_frame_has(struct script_walk *walk, __u64 below)
{
	return frame_pointer_row(walk->at.next_code).kind == ROW_FROM_FP &&
	       walk->at.fp - below >= walk->at.sp;
}

/* 0 if the frame runs none. */
SCRIPT_FUNCTION v8_function_of_frame(struct script_walk *walk)
{
	if (!walk || !v8_frame_has(walk, V8_FUNCTION_AT) ||
	    script_word(walk, walk->at.fp - V8_FRAME_TYPE_AT) % 2 == 0)
		return 0;

	__u64 function = v8_object_at(walk, walk->at.fp - V8_FUNCTION_AT);

	if (v8_state(walk)->type - v8_is(walk, first_function) >= v8_is(walk, function_count))
		return 0;
	return v8_typed_at(walk, function + v8_is(walk, function_shared), v8_is(walk, shared));
}

/* Many built-ins make no frame, so the function that called one is told by its return address. */
SCRIPT_FUNCTION v8_call_of_builtin(struct script_walk *walk)
{
	if (!walk || walk->at.is_after_call)
		return 0;

	__u64 ip = UNWIND_X86 ? script_word(walk, walk->at.sp) : without_signature(walk->at.link);
	__u64 code = script_word(walk, ip - WORD_SIZE);

	if (UNWIND_X86 ? (code >> 24 & 0xff) == 0xe8 || (code >> 48 & 0xf8ff) == 0xd0ff
		       : code >> 58 == 0x25 || code >> 48 == 0xd63f)
		return ip - 1;
	return 0;
}

/* Sets the state's `deopt` if that code has been optimised. */
SHARED_INLINE __u64 v8_find_optimised(struct script_walk *walk, __u64 place)
{
	struct v8_state *state = v8_state(walk);
	__u64 code = v8_find_code(walk, place);

	state->deopt = code ? v8_typed_at(walk, code + v8_layout(walk)->version.code_deopt,
					  v8_is(walk, deopt))
			    : 0;
	if (state->deopt &&
	    v8_integer(walk, state->deopt + V8_LENGTH_AT) <= v8_is(walk, deopt_inlined))
		state->deopt = 0;
	return code;
}

SCRIPT_FUNCTION v8_add_stub(struct script_walk *walk, __u64 type)
{
	if (!walk)
		return SCRIPT_STOP;
	if (type != v8_is(walk, regexp) && type != v8_is(walk, wasm))
		return script_push_frame(walk, 0, 0, SCRIPT_ON_STACK);
	walk->fault = walk->object = walk->code.origin.address = walk->code.first_line = 0;
	walk->code.form = type == v8_is(walk, regexp) ? V8_REGEXP_FORM : V8_WASM_FORM;
	script_take_no_text(walk, SCRIPT_NAME);
	script_take_no_text(walk, SCRIPT_FILE);
	return script_add_frame(walk, 0, SCRIPT_ON_STACK);
}

/* An interpreted frame notes its offset in the bytecode when it makes a call. */
SHARED_INLINE void v8_find_bytecode_position(struct script_walk *walk)
{
	__u64 offset = script_word(walk, walk->at.fp - V8_BYTECODE_OFFSET_AT);
	__u64 bytecode =
		walk->at.is_after_call && !(__u32)offset
			? v8_typed_at(walk, walk->at.fp - V8_BYTECODE_AT, v8_is(walk, bytecode))
			: 0;

	v8_state(walk)->position = 0;
	if (bytecode)
		v8_find_position(walk, bytecode + v8_layout(walk)->version.bytecode_positions,
				 (offset >> 32) + 1 - v8_is(walk, bytecode_header));
}

SHARED_INLINE __u64 v8_add_frame(struct script_walk *walk, __u64 type)
{
	struct v8_state *state = v8_state(walk);
	__u64 shared = v8_function_of_frame(walk);
	__u64 place = walk->at.ip - walk->at.is_after_call, code = 0;

	state->deopt = 0;
	for (int is_caller = 0; is_caller < 2 && place && !code; is_caller++) {
		code = shared || !walk->at.is_after_call ? v8_find_optimised(walk, place) : 0;
		if (is_caller && state->deopt && v8_optimised_function(walk) != shared)
			state->deopt = 0;
		place = code || !shared ? 0 : v8_call_of_builtin(walk);
	}
	if (state->deopt) {
		__u64 id = script_word(walk, v8_deopt_field(walk, deopt_id));

		if (script_recall_place(
			    walk, script_mix(id + walk->query.tid, code << 16 ^ state->offset)))
			return SCRIPT_GO_ON;
		v8_find_position(walk, code + v8_layout(walk)->version.code_positions,
				 state->offset);
		return v8_add_inlined(walk);
	}
	if (!shared)
		return v8_add_stub(walk, type);
	v8_find_bytecode_position(walk);
	return v8_add_function(walk, shared, v8_offset_in_script(state->position), SCRIPT_ON_STACK);
}

/* Such a frame calls native code, and notes its stack pointer for that. */
SCRIPT_FUNCTION v8_is_exit(struct script_walk *walk, __u64 frame)
{
	if (!walk || !script_is_above(frame, walk->at.fp))
		return 0;

	__u64 type = v8_frame_type(walk, frame);

	return type &&
	       (type == v8_is(walk, exit) || type == v8_is(walk, builtin_exit) ||
		type == v8_is(walk, api_exit)) &&
	       script_is_above(frame, script_word(walk, frame - V8_FUNCTION_AT));
}

/* The native code in between may keep no frame pointers. */
SCRIPT_FUNCTION v8_skip_native(struct script_walk *walk)
{
	if (!walk)
		return 0;
	for (__u64 below = 3; below < V8_ENTRY_WORDS; below++) {
		__u64 slot = walk->at.fp - below * WORD_SIZE;

		walk->frame = slot >= walk->at.sp ? script_word(walk, slot) : 0;
		if (v8_is_exit(walk, walk->frame)) {
			__u64 sp = script_word(walk, walk->frame - V8_FUNCTION_AT);

			script_move_to(walk, sp, walk->frame, script_word(walk, sp - WORD_SIZE));
			return 1;
		}
	}
	return 0;
}

SCRIPT_FUNCTION v8_step(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	(void)turn;

	__u64 type = v8_frame_has(walk, V8_FRAME_TYPE_AT) ? v8_frame_type(walk, walk->at.fp) : 0;

	if (v8_add_frame(walk, type))
		return SCRIPT_STOP;
	if ((type == v8_is(walk, entry) || type == v8_is(walk, construct_entry)) &&
	    v8_skip_native(walk))
		return SCRIPT_GO_ON;
	/* Whether that was the end is seen when the frames are matched with the native ones. */
	return script_follow_frame_pointer(walk) ? SCRIPT_GO_ON : script_end(walk, SCRIPT_WHOLE);
}
SCRIPT_LOOP(v8_step)

/*
 * Native code may have pushed the frame pointer and used its register. So each word on the stack is
 * tried in its place, and followed until it leads to a frame of V8's or nowhere.
 */
SCRIPT_FUNCTION v8_try_frame_pointer(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	(void)turn;

	struct script_cursor *at = &walk->at;

	if (!script_is_above(at->fp, at->sp)) {
		at->sp = walk->limit;
		at->next_code = 0;
		walk->frame = at->fp = script_word(walk, at->sp);
		walk->limit += WORD_SIZE;
		return SCRIPT_GO_ON;
	}
	if (v8_is_exit(walk, at->fp) || v8_function_of_frame(walk) ||
	    (walk->frame == walk->query.start.fp &&
	     v8_frame_type(walk, at->fp) == v8_is(walk, entry))) {
		walk->result = 1;
		return SCRIPT_STOP;
	}
	at->sp = at->fp + 2ULL * WORD_SIZE;
	at->fp = script_word(walk, at->fp);
	at->next_code = 0;
	return SCRIPT_GO_ON;
}
SCRIPT_LOOP(v8_try_frame_pointer)

SHARED_INLINE _Bool v8_find_frame_pointer(struct script_walk *walk)
{
	walk->result = 0;
	walk->limit = walk->at.sp;
	walk->frame = walk->at.fp;
	script_repeat(walk, V8_MAX_TRIALS, v8_try_frame_pointer);
	walk->at = walk->query.start;
	if (walk->at.fp != walk->frame)
		walk->at.next_code = 0;
	walk->at.fp = walk->frame;
	return walk->result;
}

SCRIPT_FUNCTION javascript_walk(struct script_walk *walk)
{
	if (!walk)
		return 0;
	if (!walk->query.has_more_frames || !v8_find_frame_pointer(walk))
		return script_end(walk, SCRIPT_WHOLE);
	/* Each thread has a heap of its own, and numbers its scripts by itself. */
	walk->process.salt = script_mix(walk->process.salt, walk->query.tid);
	walk->object = 0;
	script_repeat(walk, MAX_SCRIPT_FRAMES + 1, v8_step);
	return 0;
}
