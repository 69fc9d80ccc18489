/* Where CPython keeps what its walk reads. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

/*
 * Distances in bytes from the start of a struct; the names say which. tools/script-layout derives
 * them from a version's headers. What a version lacks is 0.
 */
struct python_offsets {
	__u16 runtime_interpreters;
	__u16 interpreter_next, interpreter_threads;
	__u16 thread_next, thread_id, thread_frame;
	__u16 cframe_frame; /* in 3.11 and 3.12, between a thread and its frame */
	__u16 frame_previous, frame_code, frame_position;
	__u16 frame_owner; /* in 3.11, whether it is an entry */
	__u16 code_name, code_file, code_first_line, code_lines;
	__u16 code_instructions, code_first_traceable;
	/* In the free-threaded build each thread runs its own copy of the instructions. */
	__u16 frame_copy_index, code_copies, copies_entries;
	__u16 object_type;
	__u16 string_length, string_state, string_ascii, string_compact;
	__u16 string_kind_shift;
	__u16 bytes_size, bytes_data;
	/* Before 3.11 a function's name has no class, so that is taken from its first argument. */
	__u16 code_argument_count, code_variables, tuple_items, frame_locals;
	__u16 type_flags, type_name;
};

struct python_layout {
	/* As addresses in the file. */
	__u64 runtime, code_type;
	__u32 minor; /* the version after "3." */
	struct python_offsets at;
};
