/*
 * One step of a walk, at a function of Go's runtime that changes between a goroutine's stack and
 * the system stack. For the kernel and for user space.
 *
 * Frame pointers are of no use here. Older releases keep none, and newer ones leave a stale one if
 * the goroutine's stack is moved meanwhile.
 */
#pragma once

#include "bpf/go_thread.h"

/* How far below its start on the system stack such a function can be. */
#define MAX_SWITCH_FRAME 128
#define MAX_OWN_STACK_SIZE (64 << 20)
/* Where cgocallback keeps the start that the system stack had before. */
#define OUTER_SYSTEM_SP_AT (UNWIND_X86 ? 0 : 16)

SHARED_INLINE _Bool is_go_row(struct unwind_row row)
{
	return row.kind >= ROW_GO_SYSTEMSTACK;
}

/* Where asmcgocall keeps the goroutine. Its row has no other use for that field. */
SHARED_INLINE __u64 goroutine_slot(struct unwind_row row, __u64 sp)
{
	return sp + (__s64)row.saved_fp * WORD_SIZE;
}

SHARED_INLINE enum step_result go_arrive(struct cursor *cursor, __u64 sp, __u64 ip)
{
	cursor->registers[REGISTER_SP] = sp;
	cursor->registers[REGISTER_IP] = ip;
	cursor->known = FOLLOWED_REGISTERS;
	cursor->is_after_call = 1;
	cursor->next_code = 0;
	return ip ? STEP_TAKEN : STEP_HAS_NO_RULE;
}

/* Leaves an ordinary Go frame, which is at `sp`. */
SHARED_INLINE enum step_result go_return(struct cursor *cursor, struct unwind_row row, __u64 sp,
					 word_reader *read, const void *memory)
{
	__u64 base = sp + (__u64)row.base * WORD_SIZE, ip = cursor->registers[REGISTER_RETURN];

	if (!UNWIND_X86 && !row.base)
		return cursor->is_after_call ? STEP_HAS_NO_RULE : go_arrive(cursor, sp, ip);
	if (!read(memory, &ip, UNWIND_X86 ? base : sp) ||
	    (row.base &&
	     !read(memory, &cursor->registers[REGISTER_FP], (UNWIND_X86 ? base : sp) - WORD_SIZE)))
		return STEP_UNREADABLE;
	return go_arrive(cursor, UNWIND_X86 ? base + WORD_SIZE : base, ip);
}

/* These return where the function's frame is, or 0. */

SHARED_INLINE __u64 frame_of_systemstack(const struct cursor *cursor, __u64 sp)
{
	const struct go_thread *go = &cursor->go;

	if (sp == go->system_sp)
		return is_on_goroutine(go, go->saved_sp) ? go->saved_sp : 0;
	/* Called on the system stack, it jumps to its argument and so is nobody's caller. */
	return go->thread && !cursor->is_after_call ? sp : 0;
}

/* It keeps the goroutine and its depth on the system stack, so calls to C can be nested. */
SHARED_INLINE __u64 frame_of_asmcgocall(const struct cursor *cursor, struct unwind_row row,
					__u64 sp, word_reader *read, const void *memory)
{
	const struct go_thread *go = &cursor->go;
	__u64 g_at = goroutine_slot(row, sp), g, depth;

	if (!cursor->is_after_call && sp == go->system_sp)
		return frame_of_systemstack(cursor, sp);
	if (!read(memory, &g, g_at) ||
	    !read(memory, &depth, UNWIND_X86 ? g_at - WORD_SIZE : g_at + WORD_SIZE))
		return 0;
	/* Called on the system stack, it keeps no goroutine and the plain stack pointer. */
	if (!g)
		return depth - sp - 1 < MAX_SWITCH_FRAME ? depth : 0;

	__u64 frame = go->stack_high - depth;

	/* As the innermost frame it may not have stored them yet. */
	if (g != go->goroutine || (!cursor->is_after_call && frame != go->saved_sp))
		return 0;
	return is_on_goroutine(go, frame) ? frame : 0;
}

/* It has a frame on both stacks, and only that on the system stack leads to its callers in C. */
SHARED_INLINE __u64 frame_of_cgocallback(struct cursor *cursor, __u64 sp, word_reader *read,
					 const void *memory)
{
	struct go_thread *go = &cursor->go;
	__u64 frame = go->system_sp;

	if (is_on_goroutine(go, sp)) {
		/* If the frame cannot be read, the step says so. */
		read(memory, &go->system_sp, frame + OUTER_SYSTEM_SP_AT);
		return frame;
	}
	/* A thread that C has started is unknown to the runtime before and after the call. */
	return go->thread || cursor->thread_pointer - sp < MAX_OWN_STACK_SIZE ||
			       cursor->first_sp - sp < MAX_OWN_STACK_SIZE
		       ? sp
		       : 0;
}

/* mcall and morestack never return. They note where the goroutine goes on, and may then drop it. */
SHARED_INLINE enum step_result go_to_saved_place(struct cursor *cursor, struct unwind_row row,
						 __u64 sp)
{
	const struct go_thread *go = &cursor->go;

	if (!is_on_goroutine(go, sp) && go->system_sp - sp >= MAX_SWITCH_FRAME)
		return STEP_HAS_NO_RULE;
	if (!go->goroutine || cursor->has_other_goroutine)
		return STEP_WAS_FIRST_FRAME;
	if (!is_on_goroutine(go, go->saved_sp) || !go->saved_ip)
		return STEP_HAS_NO_RULE;
	go_arrive(cursor, go->saved_sp, go->saved_ip);
	/* The function that needs more stack has saved nothing yet, as if it were interrupted. */
	if (!UNWIND_X86 && row.kind == ROW_GO_MORESTACK) {
		cursor->registers[REGISTER_IP]--;
		cursor->registers[REGISTER_RETURN] = go->saved_link;
		cursor->known |= 1ULL << REGISTER_RETURN;
		cursor->is_after_call = 0;
	}
	return STEP_TAKEN;
}

/* Whether a function that has no frame on arm64 has made a call of its own. */
SHARED_INLINE _Bool has_lost_link(const struct cursor *cursor)
{
	__u64 link = cursor->registers[REGISTER_RETURN];

	return !UNWIND_X86 && (cursor->is_after_call || cursor->registers[REGISTER_IP] - link < 64);
}

/* `cursor->go` must have been looked for. */
SHARED_INLINE enum step_result go_step(struct cursor *cursor, struct unwind_row row,
				       word_reader *read, const void *memory)
{
	__u64 sp = cursor->registers[REGISTER_SP], frame = sp;
	_Bool is_at_home = is_on_goroutine(&cursor->go, sp);

	if (!cursor_knows(cursor, REGISTER_SP) || ++cursor->switches > MAX_STACK_SWITCHES)
		return STEP_HAS_NO_RULE;
	if (row.kind == ROW_GO_RESUME)
		cursor->has_other_goroutine = 1;
	else if (row.kind == ROW_GO_CGOCALLBACK)
		frame = frame_of_cgocallback(cursor, sp, read, memory);
	else if (row.kind == ROW_GO_SYSTEMSTACK)
		frame = is_at_home ? sp : frame_of_systemstack(cursor, sp);
	else if (row.kind == ROW_GO_ASMCGOCALL)
		frame = is_at_home ? sp : frame_of_asmcgocall(cursor, row, sp, read, memory);
	else if (!is_at_home || has_lost_link(cursor))
		return go_to_saved_place(cursor, row, sp);
	return frame ? go_return(cursor, row, frame, read, memory) : STEP_HAS_NO_RULE;
}
