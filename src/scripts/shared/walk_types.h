/* What the walk of a script's frames is given, and what it finds. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

/* runtimes.c has a row for each, and walk.h a line. */
enum script_language {
	SCRIPT_PYTHON,
	SCRIPT_RUBY,
	SCRIPT_PHP,
	SCRIPT_LANGUAGE_COUNT,
};

#define MAX_SCRIPT_FRAMES 1024
#define SCRIPT_LAYOUT_WORDS 16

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
};

struct script_frame {
	__u64 code;	/* the id of a struct script_code */
	__u32 position; /* its line, unless the code has a table of lines */
	__u32 flags;
};

enum script_end {
	SCRIPT_WHOLE,
	SCRIPT_BROKEN,
	SCRIPT_TOO_DEEP,
};

/* It is sent with only as many frames as it has, innermost first. */
struct script_stack {
	struct event header;
	__u64 hash;
	__u64 stamp;
	__u32 tid;
	__u16 count;
	__u16 end;
	struct script_frame frames[MAX_SCRIPT_FRAMES];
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
	struct script_text texts[SCRIPT_PART_COUNT];
	__u8 table[SCRIPT_TABLE_SIZE];
};

/* In BPF this is in a map, where the verifier does not track values. */
struct script_walk {
	struct script_process process;
	struct script_query query;
	/* Where the walk stands, in whatever way its language needs. */
	__u64 thread, frame, limit, object, result;
	/* The first address that could not be read for this frame. */
	__u64 fault;
	/* The table of lines of this frame's code. */
	__u64 table_address, table_size;
	/* What `code.texts` were last filled from in this walk. */
	struct script_text_source {
		__u64 address, size, hash;
	} sources[SCRIPT_PART_COUNT];
	struct script_stack stack;
	struct script_code code;
};
_Static_assert(sizeof(struct script_walk) <= 32768, "the most that a per-CPU map holds");
