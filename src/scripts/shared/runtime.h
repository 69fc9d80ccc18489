/* What each language provides. runtimes.c has the table of them. */
#pragma once

#include "scripts/shared/memory.h"
#include "scripts/shared/walk_types.h"
#include "symbols/binary.h"

#define MAX_ENTRY_SPANS 2
#define MAX_JIT_ROWS 3

enum script_verdict {
	SCRIPT_NO_INTERPRETER,
	SCRIPT_KNOWN,
	SCRIPT_UNKNOWN_VERSION,
	SCRIPT_UNKNOWN_BUILD,
};

struct offset_span {
	uint64_t start, end;
};

/* What the worker has found out about a file. */
struct script_program {
	uint32_t verdict;
	uint32_t language;
	uint32_t major, minor; /* 0 and 0 if unknown */
	/* One place in its code, by which the loader's bias can be found. */
	uint64_t known_offset, known_address;
	/* The function through which native code runs script code. It may be in several parts. */
	struct offset_span entry[MAX_ENTRY_SPANS];
	/* How to leave the code that its JIT compiler makes. One of these fits each process. */
	struct unwind_row jit_rows[MAX_JIT_ROWS];
	uint64_t layout[SCRIPT_LAYOUT_WORDS];
};

/* From `start` on, a frame's position is on that line. */
struct script_line {
	uint32_t start, line;
};

struct script_function {
	char *name, *file; /* "" if there is none */
	/* Empty if a position is itself the line. */
	ARRAY(struct script_line) lines;
	/* It is code that the runtime has made for itself. */
	bool is_stub;
	/* Its lines could not be read this time, but may be from a later copy. */
	bool has_moved;
};

struct script_runtime {
	const char *language; /* as JSON has it */
	const char *title;
	/* For fnmatch() with FNM_EXTMATCH: the usual names of its program and its library. */
	const char *file_pattern;
	/* The same, for a library that runs script code on top of other code's stack; or NULL. */
	const char *stack_switcher;
	/* The same, for the functions of its own that only pass a call on. */
	const char *dispatch_pattern;
	/* The same, for the paths of scripts that the user has installed and not written. */
	const char *library_pattern;
	/* Whether the code that its JIT compiler makes takes over the entry function's frame. */
	bool jit_replaces_entry;
	/* Whether its frames are on the thread's stack, and not in a list of their own. */
	bool shares_stack;
	/* Whether frame pointers cannot be trusted to lead over those. */
	bool needs_bridges;
	/* What to call the frame of a SCRIPT_INTERPRETED function, and to say of a SCRIPT_INEXACT
	 * one. */
	const char *interpreter_name, *inexact_advice;
	/* What the numbers of its version belong to, if not to the language; or NULL. */
	const char *version_of;
	/* The rest of a sentence that starts with the file's path, for SCRIPT_UNKNOWN_BUILD. */
	const char *unknown_build;

	/* These run in the worker. The first leaves `program` alone if the file is not its own. */
	void (*recognise)(struct binary *binary, struct script_program *program);
	/*
	 * Optional. It finishes a known program from the memory of one process, and leaves the
	 * verdict SCRIPT_NO_INTERPRETER if that has not got far enough.
	 */
	void (*complete)(struct script_memory *memory, uint64_t bias,
			 struct script_program *program);
	void (*describe)(const struct script_code *code, struct script_function *function);
};
