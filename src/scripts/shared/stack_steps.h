/* Steps for the runtimes whose frames are on the thread's own stack, among the native ones. */
#pragma once

#include "scripts/shared/walk_steps.h"

#define MAX_INLINED 64
/* No frame is larger, so a pointer that leads further is none to a caller. */
#define MAX_FRAME_SIZE (1 << 20)

SHARED_INLINE _Bool script_is_above(__u64 address, __u64 sp)
{
	return address - sp < MAX_FRAME_SIZE && !(address % WORD_SIZE);
}

SHARED_INLINE void script_move_to(struct script_walk *walk, __u64 sp, __u64 fp, __u64 ip)
{
	walk->at = (struct script_cursor){ sp, fp, without_signature(ip), .is_after_call = 1 };
}

/* Goes on to the caller, as the walk of native frames does where it has no rules. */
SCRIPT_FUNCTION script_follow_frame_pointer(struct script_walk *walk)
{
	if (!walk)
		return 0;

	struct script_cursor *at = &walk->at;
	struct unwind_row row = frame_pointer_row(at->next_code);
	__u64 base = (row.kind == ROW_FROM_SP ? at->sp : at->fp) + (__u64)row.base * WORD_SIZE;

	if (!script_is_above(base, at->sp + (__u64)at->is_after_call * WORD_SIZE))
		return 0;
	script_move_to(walk, base,
		       row.saved_fp ? script_word(walk, base - 2ULL * WORD_SIZE) : at->fp,
		       row.saved_return ? script_word(walk, base - WORD_SIZE) : at->link);
	return at->ip != 0;
}

/* Returns the flags of the frame that it has added again, plus 1; or 0. */
SCRIPT_FUNCTION script_recall_frame(struct script_walk *walk, __u64 key)
{
	if (!walk || !script_recall(walk, key) || !script_has_code(walk, walk->memo.value))
		return 0;

	__u64 flags = walk->memo.flags;

	return script_push_frame(walk, walk->memo.value, walk->memo.position, flags) ? 0
										     : flags + 1;
}

/*
 * Adds the functions that ran at this place before. `identity` must differ once other code is
 * there. If it fails, the frames that are added next are remembered.
 */
SHARED_INLINE _Bool script_recall_place(struct script_walk *walk, __u64 identity)
{
	__u64 first_key = script_mix(script_mix(walk->process.stamp, identity),
				     2 * walk->at.ip + walk->at.is_after_call);
	__u64 count = walk->stack.count, hash = walk->stack.hash;

	first_key = script_mix(first_key, (__u64)walk->query.target << 32 | walk->query.pid);
	walk->memo_key = 0;
	walk->result = first_key;
	for (int level = 0; level <= MAX_INLINED; level++) {
		__u64 found = script_recall_frame(walk, walk->result);

		if (!found)
			break;
		if ((found - 1) & SCRIPT_ON_STACK)
			return 1;
		walk->result = script_mix(walk->result, 1);
	}
	walk->stack.count = count;
	walk->stack.hash = hash;
	walk->memo_key = first_key;
	return 0;
}
