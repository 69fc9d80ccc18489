/*
 * HotSpot: Java's frames are on the thread's stack, in runs that native code has called. Each blob
 * of code says how large its frame is. A bridge leads the walk of native frames over each run.
 */
#pragma once

#include "scripts/java/innermost.h"
#include "scripts/java/virtual.h"

/* In words below the frame pointer of the stub through which native code calls Java. */
#define JAVA_CALL_WRAPPER_AT (UNWIND_X86 ? 6 : 8)
/* The C library keeps what pthread_getspecific() returns this near to the thread pointer. */
#define JAVA_THREAD_LOCAL_WORDS 1024
#define JAVA_MAX_NATIVE_FRAMES 24
/* The stub that checks a method after a collection pushes this before its frame pointer. */
#define JAVA_ENTRY_BARRIER_MARK (~0ULL)

SHARED_INLINE struct script_bridge *java_bridge(struct script_walk *walk)
{
	return &walk->stack.bridges[(walk->stack.bridge_count - 1U) % MAX_SCRIPT_BRIDGES];
}

SCRIPT_FUNCTION java_begin_run(struct script_walk *walk)
{
	if (!walk)
		return SCRIPT_STOP;
	if (walk->stack.bridge_count >= MAX_SCRIPT_BRIDGES)
		return script_end(walk, SCRIPT_TOO_DEEP);
	walk->stack.bridge_count++;
	*java_bridge(walk) =
		(struct script_bridge){ walk->at.sp, walk->at.fp, .first_frame = walk->stack.count,
					.end_frame = walk->stack.count };
	return SCRIPT_GO_ON;
}

/* An anchor is where Java notes its last frame before it calls native code. */
SCRIPT_FUNCTION java_move_to_anchor(struct script_walk *walk, __u64 anchor)
{
	if (!walk)
		return 0;

	__u64 sp = java_word(walk, anchor, anchor_sp);

	if (sp < walk->at.sp)
		return 0;
	script_move_to(walk, sp, java_word(walk, anchor, anchor_fp),
		       java_word(walk, anchor, anchor_ip) ?: script_word(walk, sp - WORD_SIZE));
	return 1;
}

/* At a frame that native code has called. Goes on to the Java frames that called that. */
SCRIPT_FUNCTION java_end_run(struct script_walk *walk, __u64 frame, __u64 anchor)
{
	if (!walk)
		return SCRIPT_STOP;
	if (!script_is_above(frame, walk->at.sp))
		return script_end(walk, SCRIPT_BROKEN);

	struct script_bridge *bridge = java_bridge(walk);

	bridge->exit_sp = walk->at.sp = frame + 2ULL * WORD_SIZE;
	bridge->exit_fp = script_word(walk, frame);
	bridge->exit_ip = without_signature(script_word(walk, frame + WORD_SIZE));
	return java_move_to_anchor(walk, anchor) ? java_begin_run(walk)
						 : script_end(walk, SCRIPT_WHOLE);
}

/* The caller's stack pointer is `sp`, and the return address lies just below `top`. */
SCRIPT_FUNCTION java_go_to_caller(struct script_walk *walk, __u64 sp, __u64 top)
{
	if (!walk || !script_is_above(top, walk->at.sp + WORD_SIZE))
		return 0;
	if (!java_state(walk)->chunk)
		return java_return_from(walk, top) && (walk->at.sp = sp);
	java_move_in_chunk(walk, sp, top);
	return 1;
}

SHARED_INLINE __u64 java_add_interpreted(struct script_walk *walk)
{
	if (!walk->at.is_after_call && !java_trusts_interpreted(walk))
		return script_end(walk, SCRIPT_BROKEN);

	__u64 position = walk->at.is_after_call ? 0 : java_position_of(walk, walk->at.bytecode);

	position = position ?: java_position_of(walk, java_saved_bytecode(walk));
	return java_add_method(walk, java_frame_word(walk, JAVA_METHOD_AT),
			       position - (position != 0), SCRIPT_ON_STACK | SCRIPT_INTERPRETED);
}

/* A call between compiled and interpreted code moves the caller's stack pointer, which is noted. */
SCRIPT_FUNCTION java_leave_interpreted(struct script_walk *walk)
{
	if (!walk)
		return 0;

	__u64 sp = java_frame_word(walk, JAVA_CALLER_SP_AT), fp = walk->at.fp;

	return java_go_to_caller(walk, java_state(walk)->chunk ? fp + sp * WORD_SIZE : sp,
				 fp + 2ULL * WORD_SIZE);
}

SCRIPT_FUNCTION java_leave_blob(struct script_walk *walk, __u64 size)
{
	if (!walk)
		return 0;

	struct script_cursor *at = &walk->at;
	__u64 top = at->fp + 2ULL * WORD_SIZE;

	if (size)
		return java_leave_odd_frame(walk, size) ||
		       java_go_to_caller(walk, at->sp + size, at->sp + size);
	/* A stub either has a frame pointer, or is done with the stack as it found it. */
	if (UNWIND_X86 ? java_leave_odd_frame(walk, 0)
		       : !at->is_after_call && at->fp != at->sp && java_return_without_frame(walk))
		return 1;
	if (at->fp - at->sp >= CODE_PAGE_SIZE)
		return 0;
	if (UNWIND_X86 && script_word(walk, top - WORD_SIZE) == JAVA_ENTRY_BARRIER_MARK)
		return java_return_to(walk, top + WORD_SIZE, script_word(walk, at->fp),
				      script_word(walk, top));
	return java_go_to_caller(walk, top, top);
}

SCRIPT_FUNCTION java_original_ip(struct script_walk *walk)
{
	if (!walk)
		return 0;

	const struct java_layout *layout = java_layout(walk);
	__u64 blob = java_state(walk)->blob, ip = walk->at.ip;
	__u64 size = layout->has_table_addresses ? WORD_SIZE : 4;
	__u64 from = layout->has_table_addresses ? 0 : blob;

	if (ip != from + java_read(walk, blob, compiled_deopt, size) &&
	    ip != from + java_read(walk, blob, compiled_handle_deopt, size))
		return ip;
	return script_word(walk, walk->at.sp + java_int(walk, blob, compiled_original_ip));
}

SHARED_INLINE __u64 java_add_and_leave(struct script_walk *walk, __u64 kind)
{
	struct java_state *state = java_state(walk);
	__u64 blob = state->blob, size = java_int(walk, blob, blob_frame_words) * WORD_SIZE;
	__u64 has_stopped = kind == JAVA_INTERPRETER ? java_add_interpreted(walk)
			    : kind == JAVA_COMPILED
				    ? java_add_compiled(walk, java_original_ip(walk))
				    : java_add_stub(walk);

	if (has_stopped)
		return SCRIPT_STOP;
	java_bridge(walk)->end_frame = walk->stack.count;
	if (walk->at.ip == state->call_stub_return)
		return java_end_run(walk, walk->at.fp,
				    java_frame_word(walk, JAVA_CALL_WRAPPER_AT) +
					    java_layout(walk)->at.wrapper_anchor);
	if (kind == JAVA_UPCALL && java_layout(walk)->at.upcall_anchor)
		return java_end_run(walk, walk->at.sp + size - 2ULL * WORD_SIZE,
				    walk->at.sp + java_int(walk, blob, upcall_anchor));
	if (kind == JAVA_INTERPRETER ? java_leave_interpreted(walk)
				     : java_leave_blob(walk, size < MAX_FRAME_SIZE ? size : 0))
		return SCRIPT_GO_ON;
	return script_end(walk, SCRIPT_BROKEN);
}

SCRIPT_FUNCTION java_step(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;
	(void)turn;

	struct java_state *state = java_state(walk);

	if (state->chunk && (walk->at.sp + 2ULL * WORD_SIZE >= state->chunk_end ||
			     walk->at.ip == state->return_barrier))
		return java_leave_chunk(walk) ? SCRIPT_GO_ON : script_end(walk, SCRIPT_BROKEN);
	if (walk->at.ip == state->return_barrier && walk->at.is_after_call)
		return java_pass_barrier(walk) && java_enter_chunk(walk, walk->object)
			       ? SCRIPT_GO_ON
			       : script_end(walk, SCRIPT_BROKEN);

	__u64 kind = java_find_blob(walk, walk->at.ip);

	return kind ? java_add_and_leave(walk, kind) : script_end(walk, SCRIPT_BROKEN);
}
SCRIPT_LOOP(java_step)

SCRIPT_FUNCTION java_is_own_thread(struct script_walk *walk, __u64 thread)
{
	if (!walk || thread < CODE_PAGE_SIZE || thread % WORD_SIZE)
		return 0;

	__u64 top = java_word(walk, thread, thread_stack_top);
	__u64 size = java_word(walk, thread, thread_stack_size);

	return !((top | size) % CODE_PAGE_SIZE) && size < 1ULL << 32 && top - walk->at.sp < size;
}

SCRIPT_FUNCTION java_try_thread_local(struct script_walk *walk, __u32 turn)
{
	if (!walk)
		return SCRIPT_STOP;

	/* By turns above the thread pointer, and on arm64 below, where the library's struct is. */
	__u64 distance = turn / 2ULL * WORD_SIZE;
	__u64 address =
		walk->query.thread_pointer + (turn % 2 && !UNWIND_X86 ? -distance : distance);

	if (!java_is_own_thread(walk, script_word(walk, address)))
		return SCRIPT_GO_ON;
	script_note_thread_slot(walk, address);
	return SCRIPT_STOP;
}
SCRIPT_LOOP(java_try_thread_local)

/* From native code whose rules the kernel lacks. Not every call of such code sets the anchor. */
SCRIPT_FUNCTION java_find_last_frame(struct script_walk *walk)
{
	if (!walk)
		return 0;
	if (!walk->process.found.thread_slot)
		script_repeat(walk, JAVA_THREAD_LOCAL_WORDS, java_try_thread_local);

	__u64 thread = script_read_thread_slot(walk);

	if (java_is_own_thread(walk, thread) &&
	    java_move_to_anchor(walk, thread + java_layout(walk)->at.thread_anchor) &&
	    java_is_code(walk, walk->at.ip))
		return 1;
	walk->at = walk->query.start;
	if (!walk->at.is_after_call && java_return_without_frame(walk))
		return 1;
	for (int i = 0; i < JAVA_MAX_NATIVE_FRAMES && script_follow_frame_pointer(walk); i++)
		if (java_is_code(walk, walk->at.ip))
			return 1;
	return 0;
}

/* Inlined, since its calls go as deep as Linux 6.1 allows. */
SHARED_INLINE __u64 java_walk(struct script_walk *walk)
{
	if (!walk->query.has_more_frames)
		return script_end(walk, SCRIPT_WHOLE);

	struct java_state *state = java_state(walk);

	java_find_heaps(walk);
	if (!java_is_code(walk, walk->at.ip) && !java_find_last_frame(walk))
		return script_end(walk, SCRIPT_WHOLE);
	state->call_stub_return = java_variable(walk, call_stub_return, WORD_SIZE);
	state->return_barrier = java_variable(walk, return_barrier, WORD_SIZE);
	state->chunk = 0;
	java_begin_run(walk);
	script_repeat(walk, 2 * MAX_SCRIPT_FRAMES, java_step);
	return 0;
}
