/* What the walk in the kernel and src/stacks agree on: the rules it holds, and what it sends. */
#pragma once

#include "bpf/events.h"

/* Registers have DWARF's numbers. */
#if defined(__x86_64__) || defined(__TARGET_ARCH_x86)
#define UNWIND_X86 1
#define REGISTER_RESULT 0
#define REGISTER_FP 6
#define REGISTER_SP 7
#define REGISTER_RETURN 16
#define REGISTER_IP 16
#define REGISTER_BYTECODE 13
#else
#define UNWIND_X86 0
#define REGISTER_RESULT 0
#define REGISTER_FP 29
#define REGISTER_RETURN 30
#define REGISTER_SP 31
#define REGISTER_IP 32
#define REGISTER_BYTECODE 22
#endif
#define REGISTER_COUNT (REGISTER_IP + 1)
/* Those that every step gives. */
#define FOLLOWED_REGISTERS (1ULL << REGISTER_FP | 1ULL << REGISTER_SP | 1ULL << REGISTER_IP)

#define WORD_SIZE 8
#define CODE_PAGE_SIZE 4096
#define MAX_KERNEL_FRAMES 127
#define MAX_USER_FRAMES 2048
/* Signal handlers and Go's runtime move between stacks; more often than this is a loop. */
#define MAX_STACK_SWITCHES 64

enum unwind_mode {
	UNWIND_AUTO,
	UNWIND_USER,
	UNWIND_FRAME_POINTER,
};

enum row_kind {
	/* Only user space can follow the rule. */
	ROW_ASK,
	ROW_NO_RULE,
	ROW_FIRST_FRAME,
	ROW_FROM_SP,
	ROW_FROM_FP,
	/* Code that has no rules but is known to keep a frame pointer. */
	ROW_FRAME_POINTER,
	/* The same, and the caller is on another stack. */
	ROW_OTHER_STACK,
	/* What the signal interrupted is `base` words above the stack pointer. */
	ROW_SIGNAL,
	/* PLT entries of 16 bytes: nothing is pushed in the first STUB_PLAIN_BYTES of each. */
	ROW_STUBS,
	/* The rest are functions of Go's runtime, which have pushed `base` words; see go_step.h. */
	ROW_GO_SYSTEMSTACK,
	ROW_GO_ASMCGOCALL,
	ROW_GO_CGOCALLBACK,
	ROW_GO_MCALL,
	ROW_GO_MORESTACK,
	/* Gives the thread another goroutine than the one that called into the scheduler. */
	ROW_GO_RESUME,
};

#define STUB_SIZE 16
#define STUB_PLAIN_BYTES 6

/* From the stack pointer of a signal's trampoline: the handler's stack, and what it interrupted. */
#if UNWIND_X86
#define SIGNAL_STACK_AT 16
#define SIGNAL_FP_AT 120
#define SIGNAL_SP_AT 160
#else
#define SIGNAL_STACK_AT 144
#define SIGNAL_FP_AT 544
#define SIGNAL_SP_AT 560
#endif
#define SIGNAL_IP_AT (SIGNAL_SP_AT + WORD_SIZE)
/* arm64's link register */
#define SIGNAL_RETURN_AT (SIGNAL_SP_AT - WORD_SIZE)

/* The frame's base is the caller's stack pointer. Distances are in words. */
struct unwind_row {
	__u16 start : 12; /* in the page */
	__u16 kind : 4;
	__u16 base;
	__s16 saved_fp;	    /* from the base; 0: it is still in its register */
	__s16 saved_return; /* likewise */
};
_Static_assert(sizeof(struct unwind_row) == 8, "shared with BPF");

/* As many as keep a map entry within 4 KiB. The last row is repeated to fill the page. */
#define PAGE_ROWS 496

struct page_key {
	__u32 file;
	__u32 page; /* offset in the file / CODE_PAGE_SIZE */
};

struct unwind_page {
	/* The kernel reuses the memory of a deleted entry at once, so a reader checks this. */
	struct page_key key;
	struct unwind_row rows[PAGE_ROWS];
};
_Static_assert(sizeof(struct unwind_page) == 3976, "shared with BPF");

/* Differs after exec, and when a pid is used again. */
struct process_key {
	__u64 start_time;
	__u32 exec_count;
	__u32 tgid;
};
_Static_assert(sizeof(struct process_key) == 16, "shared with BPF");

/* For generated code whose rule is looked up for each address by itself. */
#define JIT_ROW_BY_ADDRESS ((struct unwind_row){ .kind = ROW_ASK, .base = 1 })

struct code_range {
	__u64 start, end;
	union {
		__u64 bias;		   /* an address less this is the offset in the file */
		struct unwind_row jit_row; /* all zeros for frame pointers */
	};
	__u64 file; /* 0 for JIT code */
};

#define PROCESS_RANGES 56
#define UNUSED_RANGE_START (1ULL << 62)

/* The mappings that samples have needed, in order of address. */
struct process_code {
	struct code_range ranges[PROCESS_RANGES];
};
_Static_assert(sizeof(struct process_code) == 1792, "shared with BPF");

enum walk_end {
	WALK_WHOLE,
	/* User space must finish it from the copy that follows. */
	WALK_COPIED,
	WALK_NO_RULE,
	WALK_UNREADABLE,
	WALK_TOO_DEEP,
	WALK_NO_ROOM_FOR_COPY,
	WALK_32_BIT,
	/* It has come to code with no rules, about which the walker of scripts is asked first. */
	WALK_PAUSED,
};

/* Added to the address of a frame that had no rules, once the walker of scripts is loaded. */
#define PLACE_HAS_NO_RULES (1ULL << 63)
/* Added if a bridge led on from it. */
#define PLACE_IS_BRIDGED (1ULL << 62)
#define PLACE_MARKS (PLACE_HAS_NO_RULES | PLACE_IS_BRIDGED)

/*
 * Followed by the kernel's addresses and then the program's, each innermost first. The program's
 * are already inside the calling instruction. After them comes a stack_copy, with WALK_COPIED.
 */
struct stack_event {
	struct event header;
	struct thread_identity thread;
	struct process_key process;
	/* Of the mappings that the walk relied on, which may have been replaced by then. */
	__u64 ranges_hash;
	/* Of the script frames, which come in an event of their own just before; or 0. */
	__u64 script_hash;
	union {
		struct {
			__u64 duration_ns;
			__s32 number;
			__u16 abi;
			__u16 error;
		} call;
		struct {
			/* RLIMIT_NOFILE, if it closes a descriptor beyond all that it has had. */
			__u64 bad_close_limit;
		} sample;
		struct {
			__u64 id;
			__u64 facts; /* enum wait_fact */
			/* With these, user space can walk the script while the thread waits. */
			__u64 thread_pointer;
			__u64 switches; /* how often it has blocked, with this time */
		} wait;
	};
	__u16 kernel_frames;
	__u16 user_frames;
	__u32 end;
};
_Static_assert(sizeof(struct stack_event) == 160, "shared with BPF");

/* The programs that take stacks. One can interrupt another, so each has its own buffers. */
enum script_caller {
	SCRIPT_CALLER_SAMPLE,
	SCRIPT_CALLER_WAIT,
	SCRIPT_CALLER_RETURN,
	SCRIPT_CALLER_SIGNAL,
	SCRIPT_CALLER_WAKE,
	SCRIPT_CALLER_COUNT,
};

/* A frame on the thread's own stack. */
struct script_cursor {
	__u64 sp, fp, ip;
	/* Only in the innermost frame: arm64's link register, and where HotSpot has its bytecode.
	 */
	__u64 link, bytecode;
	__u32 next_code;
	__u32 is_after_call;
};

/* What the walk of a script's frames is asked, and its answer. Pids are the tracer's. */
struct script_query {
	__u32 should_send; /* what it has just walked */
	__u32 target;
	__u32 pid, parent, tid;
	/* The walk of native frames has stopped at `start`, before its end. */
	__u32 has_more_frames;
	struct script_cursor start;
	__u64 thread_pointer;
	__u64 reserved_register;
	__u64 second; /* of any clock */
	__u64 hash;   /* of the frames; 0 if the process is not known to run an interpreter */
};

#define MAX_SCRIPT_BRIDGES 32
/* A runtime may push this much between noting its frame and calling native code. */
#define BRIDGE_SLACK 32

/* Leads over frames that only their runtime can walk, to the native code that called them. */
struct script_bridge {
	__u64 sp, fp;			 /* of the innermost */
	__u64 exit_sp, exit_fp, exit_ip; /* all zeros if the walk broke before */
	__u32 first_frame, end_frame;
};

struct script_exchange {
	struct script_query query;
	__u64 bridge_count;
	struct script_bridge bridges[MAX_SCRIPT_BRIDGES];
};

/* What Go's runtime knew of a thread when its stack was taken. All zeros for any other thread. */
struct go_thread {
	__u64 thread;	 /* its `m` */
	__u64 system_sp; /* where a function starts that changes to the system stack */
	__u64 goroutine; /* its `g`, or 0 if the thread has none */
	__u64 stack_low, stack_high;
	/* Where the goroutine last left its stack. */
	__u64 saved_sp, saved_ip, saved_link;
};

/* Where a walk stands. */
struct cursor {
	__u64 registers[REGISTER_COUNT];
	__u64 known; /* a bit for each register */
	/* The main thread's stack pointer when the program started. */
	__u64 first_sp;
	__u64 thread_pointer;
	struct go_thread go;
	/* The bytes at the instruction pointer, in the innermost frame; else 0. */
	__u32 next_code;
	__u8 switches;
	__u8 is_after_call;
	__u8 has_sought_go;
	__u8 has_other_goroutine;
};

enum step_result {
	STEP_TAKEN,
	STEP_WAS_FIRST_FRAME,
	STEP_HAS_NO_RULE,
	STEP_UNREADABLE,
};

#define MAX_COPIED_PAGES 64
/* A top that is further off than this belongs to another stack. */
#define MAX_TOP_DISTANCE (4ULL * MAX_COPIED_PAGES * CODE_PAGE_SIZE)
/* When the top of the stack is not known, as on a signal's; and for the second of Go's two. */
#define MAX_GUESSED_PAGES 16
#define OTHER_STACK_PAGES 8
/* The usual limit of a thread's stack. */
#define MAX_STACK_SIZE (8 << 20)
/* An epilogue's rules still point at what it has popped. */
#define RED_ZONE_SIZE 128

struct copied_page {
	__u64 address; /* 0 if it could not be read */
	__u8 bytes[CODE_PAGE_SIZE];
};

struct stack_copy {
	struct cursor cursor;
	__u64 page_count;
	struct copied_page pages[];
};

#define SHARED_INLINE static inline __attribute__((always_inline))

/* Pages to copy. */
struct page_span {
	__u64 start;
	__u64 pages;
};

/* A hash in the shape of a page's key, so that the two share a slot of BPF's small stack. */
SHARED_INLINE struct page_key place_key(const struct process_key *process, __u64 place)
{
	__u64 hash = (process->start_time * SALT_STEP + process->tgid) * SALT_STEP;

	hash = (hash + process->exec_count) * SALT_STEP + place;
	return (struct page_key){ hash >> 32, hash };
}

SHARED_INLINE __u64 page_of(__u64 address)
{
	return address & ~(CODE_PAGE_SIZE - 1ULL);
}

SHARED_INLINE struct page_span span_up_to(__u64 sp, __u64 top, __u64 max_pages)
{
	__u64 start = page_of(sp - RED_ZONE_SIZE), pages = (top - start) / CODE_PAGE_SIZE + 1;

	return (struct page_span){ start, pages < max_pages ? pages : max_pages };
}

/* A frame can be larger than any copy, as that of a Ruby thread's start is. Its callers are above.
 */
SHARED_INLINE struct page_span span_at_top(struct page_span own, __u64 top)
{
	__u64 start = page_of(top) - (OTHER_STACK_PAGES - 1ULL) * CODE_PAGE_SIZE;
	__u64 gap = start - own.start - own.pages * CODE_PAGE_SIZE;

	return (struct page_span){ start, gap < MAX_STACK_SIZE ? OTHER_STACK_PAGES : 0 };
}

SHARED_INLINE __u64 hash_range(__u64 hash, __u64 file, __u64 bias)
{
	return ((hash ^ file) * 0x9e3779b97f4a7c15ULL ^ bias) * 0x9e3779b97f4a7c15ULL + 1;
}

/* A return address can lie just past its function's end; the call is the byte before. */
SHARED_INLINE __u64 cursor_place(const struct cursor *cursor)
{
	return cursor->registers[REGISTER_IP] - cursor->is_after_call;
}

SHARED_INLINE _Bool cursor_knows(const struct cursor *cursor, unsigned int number)
{
	return cursor->known >> number & 1;
}

SHARED_INLINE struct script_cursor cursor_for_script(const struct cursor *cursor)
{
	const __u64 *registers = cursor->registers;

	return (struct script_cursor){ registers[REGISTER_SP],	     registers[REGISTER_FP],
				       registers[REGISTER_IP],	     registers[REGISTER_RETURN],
				       registers[REGISTER_BYTECODE], cursor->next_code,
				       cursor->is_after_call };
}

SHARED_INLINE _Bool cursor_is_at_bridge(const struct cursor *cursor,
					const struct script_bridge *bridge)
{
	__u64 sp = cursor->registers[REGISTER_SP];

	return sp <= bridge->sp &&
	       (bridge->sp - sp <= BRIDGE_SLACK || cursor->registers[REGISTER_FP] == bridge->fp);
}

SHARED_INLINE void cursor_cross_bridge(struct cursor *cursor, const struct script_bridge *bridge)
{
	cursor->registers[REGISTER_SP] = bridge->exit_sp;
	cursor->registers[REGISTER_FP] = bridge->exit_fp;
	cursor->registers[REGISTER_IP] = bridge->exit_ip;
	cursor->known = FOLLOWED_REGISTERS;
	cursor->is_after_call = 1;
	cursor->next_code = 0;
}

/* The entry code of the loader and of musl has no rules, but nothing is on the stack above it. */
SHARED_INLINE _Bool cursor_is_at_entry(const struct cursor *cursor)
{
	return cursor->first_sp - cursor->registers[REGISTER_SP] <=
	       2ULL * WORD_SIZE * cursor->is_after_call;
}

/* At a function's first and last instructions the frame pointer is still the caller's. */
SHARED_INLINE struct unwind_row frame_pointer_row(__u32 next_code)
{
	__u32 opcode = next_code & 0xff, three_bytes = next_code & 0xffffff;

	/* push %rbp, endbr64, ret */
	if (UNWIND_X86 &&
	    (opcode == 0x55 || next_code == 0xfa1e0ff3 || opcode == 0xc3 || opcode == 0xc2))
		return (struct unwind_row){ 0, ROW_FROM_SP, 1, 0, -1 };
	/* mov %rsp,%rbp, in both encodings */
	if (UNWIND_X86 && (three_bytes == 0xe58948 || three_bytes == 0xec8b48))
		return (struct unwind_row){ 0, ROW_FROM_SP, 2, -2, -1 };
	/* paciasp, bti c, stp x29, x30, [sp, #-N]!, mov x29, sp, autiasp, ret */
	if (!UNWIND_X86 && (next_code == 0xd503233f || next_code == 0xd503245f ||
			    (next_code & 0xffc07fff) == 0xa9807bfd || next_code == 0x910003fd ||
			    next_code == 0xd50323bf || next_code == 0xd65f03c0))
		return (struct unwind_row){ 0, ROW_FROM_SP, 0, 0, 0 };
	return (struct unwind_row){ 0, ROW_FROM_FP, 2, -2, -1 };
}

/*
 * On arm64 a frame pointer may point anywhere in its frame, so a step by it gives only a lower
 * bound for the caller's stack pointer. The caller's own frame pointer then leads to its base, if
 * it has one: it points at the saved pair of frame pointer and return address.
 */
SHARED_INLINE struct unwind_row row_without_sp(struct unwind_row row)
{
	if (row.saved_return && row.saved_fp == row.saved_return - 1)
		return (struct unwind_row){ 0, ROW_FROM_FP, -row.saved_fp, row.saved_fp,
					    row.saved_return };
	return (struct unwind_row){ .kind = ROW_NO_RULE };
}

/* arm64 signs return addresses in their unused bits. */
SHARED_INLINE __u64 without_signature(__u64 address)
{
	return UNWIND_X86 ? address : address & ((1ULL << 48) - 1);
}

/* All zeros for memory that is no file's. */
struct backing_inode {
	__u64 address;
	__u64 device, number;
};
