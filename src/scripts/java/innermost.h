/* The innermost frame of a sample, which may be half made or half taken down. */
#pragma once

#include "scripts/java/methods.h"

/* In words below the frame pointer of an interpreted frame. */
#define JAVA_CALLER_SP_AT 1
#define JAVA_METHOD_AT 3
#define JAVA_MAX_UNSURE_WORDS 48

SHARED_INLINE __u64 java_frame_word(struct script_walk *walk, __u64 below)
{
	return script_word(walk, walk->at.fp - below * WORD_SIZE);
}

SHARED_INLINE __u64 java_saved_bytecode(struct script_walk *walk)
{
	__u64 is_old = java_layout(walk)->version == 8;

	return java_frame_word(walk, UNWIND_X86 ? 8 - is_old : 9 - 2 * is_old);
}

/* Its distance from the start of the frame's method, plus 1; or 0 if it lies outside. */
SCRIPT_FUNCTION java_position_of(struct script_walk *walk, __u64 bytecode)
{
	if (!walk)
		return 0;

	__u64 body = java_word(walk, java_frame_word(walk, JAVA_METHOD_AT), method_body);
	__u64 position = bytecode - body - java_layout(walk)->at.body_size;

	return position < java_short(walk, body, body_code_size) ? position + 1 : 0;
}

/*
 * Between two methods the frame pointer is the caller's. A compiled caller keeps none, and shows
 * in its return address.
 */
SCRIPT_FUNCTION java_compiled_caller_at(struct script_walk *walk, __u64 index)
{
	__u64 address = walk ? walk->at.sp + index * WORD_SIZE : 0;

	return walk && address < walk->at.fp &&
	       java_find_blob(walk, without_signature(script_word(walk, address))) == JAVA_COMPILED;
}

/* Whether the frame pointer is that of a whole frame, with no other between it and the code. */
SCRIPT_FUNCTION java_trusts_interpreted(struct script_walk *walk)
{
	if (!walk || !script_is_above(walk->at.fp, walk->at.sp))
		return 0;
	if (java_position_of(walk, walk->at.bytecode))
		return 1;
	for (__u64 i = 0; i < JAVA_MAX_UNSURE_WORDS; i++)
		if (java_compiled_caller_at(walk, i))
			return 0;
	return walk->at.fp - walk->at.sp < 4ULL * JAVA_MAX_UNSURE_WORDS * WORD_SIZE &&
	       java_find_blob(walk, UNWIND_X86 ? walk->at.bytecode : 0) != JAVA_COMPILED;
}

SHARED_INLINE _Bool java_return_to(struct script_walk *walk, __u64 sp, __u64 fp, __u64 ip)
{
	if (!java_is_code(walk, ip))
		return 0;
	script_move_to(walk, sp, fp, ip);
	return 1;
}

/* `top` is the caller's stack pointer. */
SHARED_INLINE _Bool java_return_from(struct script_walk *walk, __u64 top)
{
	return java_return_to(walk, top, script_word(walk, top - 2ULL * WORD_SIZE),
			      script_word(walk, top - WORD_SIZE));
}

SHARED_INLINE _Bool java_return_without_frame(struct script_walk *walk)
{
	struct script_cursor *at = &walk->at;

	return UNWIND_X86
		       ? java_return_to(walk, at->sp + WORD_SIZE, at->fp, script_word(walk, at->sp))
		       : java_return_to(walk, at->sp, at->fp, at->link);
}

/* A frame keeps the stack aligned, so that tells whether there is one. */
SHARED_INLINE _Bool java_leave_odd_x86_frame(struct script_walk *walk, __u64 size)
{
	struct script_cursor *at = &walk->at;
	__u32 code = at->next_code & 0xffffff;

	if (at->sp % 16)
		return java_return_without_frame(walk) ||
		       (size && java_return_from(walk, at->sp + size + WORD_SIZE));
	/* pop %rbp */
	if ((code & 0xff) == 0x5d)
		return java_return_from(walk, at->sp + 2ULL * WORD_SIZE);
	if (java_frame_is_made(walk))
		return 0;
	/* mov %rsp, %rbp; sub $N, %rsp */
	if (code == 0xec8b48 || code == 0xe58948 || code == 0xec8348 || code == 0xec8148)
		return java_return_from(walk, at->sp + 2ULL * WORD_SIZE);
	/* mov %rbp, N(%rsp) */
	return (code == 0x6c8948 || code == 0xac8948) &&
	       java_return_to(walk, at->sp + size, at->fp,
			      script_word(walk, at->sp + size - WORD_SIZE));
}

/* 1 if the frame is given up at that instruction, 2 if the method returns; else 0. */
SCRIPT_FUNCTION java_arm64_ending(struct script_walk *walk, __u64 address)
{
	__u32 code = script_read(walk, address, 4);

	/* add sp, sp, N; ldp x29, x30, [sp], N; or a branch that is always taken */
	if ((code & 0xff8003ff) == 0x910003ff || (code & 0xffc07fff) == 0xa8c07bfd ||
	    (code & 0x7c000000) == 0x14000000)
		return 1;
	return code == 0xd65f03c0 ? 2 : 0;
}

SHARED_INLINE _Bool java_leave_odd_arm64_frame(struct script_walk *walk, __u64 size)
{
	struct script_cursor *at = &walk->at;
	__u64 ending = 0;

	if (!java_frame_is_made(walk)) {
		/* stp x29, x30, [sp, N], after the room was made */
		if ((at->next_code & 0xffc07fff) == 0xa9007bfd)
			return java_return_to(walk, at->sp + size, at->fp, at->link);
		for (__u64 back = 1; back <= 12; back++)
			if ((script_read(walk, at->ip - 4 * back, 4) & 0xff407fff) == 0xa9007bfd &&
			    at->ip - 4 * back >= java_state(walk)->code)
				return 0;
		return java_return_without_frame(walk);
	}
	for (__u64 ahead = 0; ahead < 6 && !ending; ahead++)
		ending = java_arm64_ending(walk, at->ip + 4 * ahead);
	return ending == 2 && java_return_without_frame(walk);
}

/* Returns false if the frame is whole, and can be left like any other. */
SCRIPT_FUNCTION java_leave_odd_frame(struct script_walk *walk, __u64 size)
{
	if (!walk || walk->at.is_after_call)
		return 0;
	return UNWIND_X86 ? java_leave_odd_x86_frame(walk, size)
			  : java_leave_odd_arm64_frame(walk, size);
}
