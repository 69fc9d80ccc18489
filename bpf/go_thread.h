/*
 * Finds what Go's runtime knows of a thread: where its own stack, the system stack, was left, and
 * which goroutine it works for. For the kernel and for user space, which read memory differently.
 */
#pragma once

#include "bpf/stack_types.h"

/* In the runtime's `g`, which describes a goroutine or a system stack. Unchanged since Go 1.4. */
#define G_STACK_LOW_AT 0
#define G_STACK_HIGH_AT 8
#define G_GUARD_AT 16
#define G_THREAD_AT 48
#define G_SAVED_SP_AT 56
#define G_SAVED_IP_AT 64
#define G_ITSELF_AT 72
/* From Go 1.25. Before, this word is 0 and the link register is in the next. */
#define G_SAVED_LINK_AT 88
#define MAX_GUARD_SIZE 8192

/* In the runtime's `m`, which describes a thread. The goroutine's place depends on the release. */
#define M_SYSTEM_G_AT 0
#define M_GOROUTINE_FIRST_AT 168
#define M_GOROUTINE_LAST_AT 208

/* Go's code keeps the current `g` here. C may not, so there is a thread-local copy. */
#define REGISTER_G (UNWIND_X86 ? 14 : 28)
#define THREAD_LOCAL_WORDS 64

typedef _Bool word_reader(const void *memory, __u64 *to, __u64 address);

/* Saves reads that would fail, which are slow. */
SHARED_INLINE _Bool may_be_pointer(__u64 value)
{
	return value % WORD_SIZE == 0 && value >> 16 && !(value >> 56);
}

SHARED_INLINE _Bool has_word(word_reader *read, const void *memory, __u64 address, __u64 wanted)
{
	__u64 found;

	return read(memory, &found, address) && found == wanted;
}

SHARED_INLINE void go_find_goroutine(struct go_thread *go, word_reader *read, const void *memory)
{
	/* Linux 6.1 refuses a loop that the compiler has closed by falling through. */
#pragma GCC unroll 8
	for (__u64 at = M_GOROUTINE_FIRST_AT; at <= M_GOROUTINE_LAST_AT; at += WORD_SIZE) {
		__u64 g;

		if (!read(memory, &g, go->thread + at) || !may_be_pointer(g) ||
		    !has_word(read, memory, g + G_ITSELF_AT, g) ||
		    !has_word(read, memory, g + G_THREAD_AT, go->thread) ||
		    has_word(read, memory, go->thread + M_SYSTEM_G_AT, g))
			continue;
		go->goroutine = g;
		read(memory, &go->stack_low, g + G_STACK_LOW_AT);
		read(memory, &go->stack_high, g + G_STACK_HIGH_AT);
		read(memory, &go->saved_sp, g + G_SAVED_SP_AT);
		read(memory, &go->saved_ip, g + G_SAVED_IP_AT);
		if (!UNWIND_X86 && read(memory, &go->saved_link, g + G_SAVED_LINK_AT) &&
		    !go->saved_link)
			read(memory, &go->saved_link, g + G_SAVED_LINK_AT + WORD_SIZE);
		return;
	}
}

/* Fills `go`, which is blank, if `g` is any `g` of a thread. Those and the thread name each other.
 */
SHARED_INLINE _Bool go_thread_from(struct go_thread *go, __u64 g, word_reader *read,
				   const void *memory)
{
	__u64 thread, system_g, low, guard;

	if (!may_be_pointer(g) || !read(memory, &thread, g + G_THREAD_AT) ||
	    !may_be_pointer(thread) || !read(memory, &system_g, thread + M_SYSTEM_G_AT) ||
	    !may_be_pointer(system_g) || !has_word(read, memory, system_g + G_THREAD_AT, thread) ||
	    !read(memory, &low, system_g + G_STACK_LOW_AT) ||
	    !read(memory, &guard, system_g + G_GUARD_AT) || guard - low - 1 >= MAX_GUARD_SIZE ||
	    !read(memory, &go->system_sp, system_g + G_SAVED_SP_AT))
		return 0;
	go->thread = thread;
	go_find_goroutine(go, read, memory);
	return 1;
}

/* The linker chooses the place of the thread-local copy, so those near the thread pointer are
 * tried. */
SHARED_INLINE __u64 thread_local_address(const struct cursor *cursor, __u64 index)
{
	return UNWIND_X86 ? cursor->thread_pointer - (index + 1) * WORD_SIZE
			  : cursor->thread_pointer + (index + 2) * WORD_SIZE;
}

SHARED_INLINE _Bool is_on_goroutine(const struct go_thread *go, __u64 sp)
{
	return sp >= go->stack_low && sp < go->stack_high;
}

/* The part of the other stack that a walk from the cursor may cross to. */
SHARED_INLINE struct page_span go_other_span(const struct cursor *cursor)
{
	const struct go_thread *go = &cursor->go;
	__u64 top = cursor->first_sp - go->system_sp < MAX_TOP_DISTANCE ? cursor->first_sp
									: cursor->thread_pointer;

	if (!is_on_goroutine(go, cursor->registers[REGISTER_SP]))
		return is_on_goroutine(go, go->saved_sp)
			       ? span_up_to(go->saved_sp, go->stack_high - 1, MAX_GUESSED_PAGES)
			       : (struct page_span){};
	/* A thread whose local data is inside its `m` was not started by C, and never runs any. */
	if (top - go->system_sp >= MAX_TOP_DISTANCE || top - go->thread < M_GOROUTINE_LAST_AT)
		return (struct page_span){};
	return span_up_to(go->system_sp, top, MAX_GUESSED_PAGES);
}
