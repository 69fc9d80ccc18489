/* The kernel's part in crossing between Go's stacks: it reads the current task's memory. */
#pragma once

#include "bpf/arch.h"
#include "bpf/go_step.h"

static __always_inline bool read_word(__u64 *to, __u64 address)
{
	return bpf_probe_read_user(to, sizeof(*to), (const void *)address) == 0;
}

static __always_inline bool read_live(const void *memory, __u64 *to, __u64 address)
{
	return read_word(to, address);
}

__weak __noinline int stack_try_go_thread(struct go_thread *go, __u64 g)
{
	return settings.takes_stacks && go && go_thread_from(go, g, read_live, NULL);
}

/* Once for each walk. `hint` may be a `g`. */
__weak __noinline int stack_find_go_thread(struct cursor *cursor, __u64 hint)
{
	if (!settings.takes_stacks || !cursor || cursor->has_sought_go)
		return 0;
	cursor->has_sought_go = true;
	/* No step of the kernel's changes that register. */
	if (stack_try_go_thread(&cursor->go, hint) ||
	    stack_try_go_thread(&cursor->go, cursor->registers[REGISTER_G]))
		return 0;
	for (__u64 i = 0, g; i < THREAD_LOCAL_WORDS; i++)
		if (!read_word(&g, thread_local_address(cursor, i)) ||
		    stack_try_go_thread(&cursor->go, g))
			break;
	return 0;
}

/* Returns an enum step_result. The row comes as a number, since Linux 6.1 can pass no struct. */
__weak __noinline int stack_step_in_go(struct cursor *cursor, __u64 row_bits)
{
	struct unwind_row row;

	if (!settings.takes_stacks || !cursor)
		return STEP_HAS_NO_RULE;
	__builtin_memcpy(&row, &row_bits, sizeof(row));
	return go_step(cursor, row, read_live, NULL);
}

static __always_inline enum step_result step_in_go(struct cursor *cursor, struct unwind_row row)
{
	__u64 hint = 0, row_bits;

	if (row.kind == ROW_GO_ASMCGOCALL && cursor->is_after_call)
		read_word(&hint, goroutine_slot(row, cursor->registers[REGISTER_SP]));
	stack_find_go_thread(cursor, hint);
	__builtin_memcpy(&row_bits, &row, sizeof(row));
	return stack_step_in_go(cursor, row_bits);
}
