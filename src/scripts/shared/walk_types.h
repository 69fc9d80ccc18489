/* What the walk of a script's frames is given, and what it finds. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

/* runtimes.c has a row for each, and walk.h a line. */
enum script_language {
	SCRIPT_PYTHON,
	SCRIPT_RUBY,
	SCRIPT_PHP,
	SCRIPT_JAVA,
	SCRIPT_JAVASCRIPT,
	SCRIPT_LANGUAGE_COUNT,
	SCRIPT_ANY_LANGUAGE = SCRIPT_LANGUAGE_COUNT,
};

#define MAX_SCRIPT_FRAMES 1024
#define SCRIPT_LAYOUT_WORDS 32
#define SCRIPT_STATE_WORDS 40

/* One process that runs an interpreter. */
struct script_process {
	__u64 language;
	/* Differs once the process has another interpreter, or has it at another address. */
	__u64 stamp;
	/* What the loader added to the addresses in the interpreter's file. */
	__u64 bias;
	/* So that a container cannot give one of its functions the id of a neighbour's. */
	__u64 salt;
	/* The language's own struct, which says where the interpreter keeps what. */
	__u64 layout[SCRIPT_LAYOUT_WORDS];
	/* What walks have had to search for, and remember. */
	struct script_findings {
		/* From the thread pointer to the thread's state in the interpreter, plus 1; or 0.
		 */
		__s64 thread_slot;
		__u64 symbols;
	} found;
};

enum script_frame_flag {
	/* Native code called it, so it is the first of those that one native frame runs. */
	SCRIPT_ENTRY = 1 << 0,
	/* Its names are on a page that the process has not touched. `code` is an address there. */
	SCRIPT_UNREADABLE = 1 << 1,
	/*
	 * It is a frame of the thread's own stack, and has a place. Those that come between it and
	 * the one before were inlined in it.
	 */
	SCRIPT_ON_STACK = 1 << 2,
	/* Its place is in an interpreter, which is a frame of its own. */
	SCRIPT_INTERPRETED = 1 << 3,
	/* The runtime has not noted which of its inlined functions runs at this very place. */
	SCRIPT_INEXACT = 1 << 4,
};

struct script_frame {
	__u64 code;	/* the id of a struct script_code; 0 if it runs no function */
	__u64 place;	/* in machine code */
	__u32 position; /* its line, unless the code has a table of lines */
	__u32 flags : 8;
	__u32 frame_key : 24; /* see script_frame_key() */
};

/* Tells the frames of one stack apart. */
SHARED_INLINE __u32 script_frame_key(__u64 frame_pointer)
{
	return frame_pointer / WORD_SIZE & 0xffffff;
}

enum script_end {
	SCRIPT_WHOLE,
	SCRIPT_BROKEN,
	SCRIPT_TOO_DEEP,
};

/* It is sent with only as many frames as it has, innermost first, and its bridges just after. */
struct script_stack {
	struct event header;
	__u64 hash;
	__u64 stamp;
	__u32 tid;
	__u16 count;
	__u8 end;
	__u8 bridge_count;
	struct script_frame frames[MAX_SCRIPT_FRAMES];
	struct script_bridge bridges[MAX_SCRIPT_BRIDGES];
};

enum script_part {
	SCRIPT_NAME,
	SCRIPT_CLASS,
	SCRIPT_FILE,
	/* Only its start. */
	SCRIPT_LINES,
	SCRIPT_PART_COUNT,
};

#define SCRIPT_TEXT_SIZE 512
#define SCRIPT_TABLE_SIZE 12288

struct script_text {
	__u32 size;  /* in bytes */
	__u16 width; /* of a character; 0 for UTF-8 */
	/* A name has lost its end, and a file its start. */
	__u16 is_cut;
	__u64 words[SCRIPT_TEXT_SIZE / WORD_SIZE + 1];
};

#define SCRIPT_WITNESSES 4

/* Where a script's text is, for a runtime that knows only offsets in it and no lines. */
struct script_origin {
	__u64 address; /* 0 if there is none */
	__u32 length, width;
	__u32 function_start, function_end;
	__s64 lines_before;
	/* The text is still there while these words have these values. */
	struct script_witness {
		__u64 address, value;
	} witnesses[SCRIPT_WITNESSES];
};

/*
 * A function, copied while it is on the stack. Its id is a hash of the copy, so an address that is
 * used again cannot bring back an old name. It is sent with only as much of the table as it has.
 */
struct script_code {
	struct event header;
	__u64 id;
	__u32 language;
	__u32 form; /* tells the language how to read the rest */
	__u32 first_line;
	__u32 table_size;
	struct script_origin origin; /* no part of the hash */
	struct script_text texts[SCRIPT_PART_COUNT];
	__u8 table[SCRIPT_TABLE_SIZE];
};

/* What an earlier walk has worked out. CPUs share it with no lock, so `check` covers it all. */
struct script_memo {
	__u64 check;
	__u64 value;
	__u32 position, flags;
};

/* In BPF this is in a map, where the verifier does not track values. */
struct script_walk {
	struct script_process process;
	struct script_query query;
	/* Where the walk stands, in whatever way its language needs. */
	__u64 thread, frame, limit, object, result;
	struct script_cursor at;
	__u64 state[SCRIPT_STATE_WORDS];
	/* Unless it is 0, the frames that are added are remembered under it. */
	__u64 memo_key;
	struct script_memo memo;
	/* The first address that could not be read for this frame. */
	__u64 fault;
	/* The last such address in this walk; and that of the stack that was last sent. */
	__u64 last_fault, sent_fault;
	/* The table of lines of this frame's code. */
	__u64 table_address, table_size;
	/* What `code.texts` were last filled from in this walk. */
	struct script_text_source {
		__u64 address, size, hash;
	} sources[SCRIPT_PART_COUNT];
	struct script_stack stack;
	struct script_code code;
};
