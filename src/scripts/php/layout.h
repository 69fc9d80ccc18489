/* Where PHP keeps what its walk reads. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

/*
 * Distances in bytes from the start of a struct; the names say which. tools/script-layout derives
 * them from a version's headers.
 */
struct php_offsets {
	__u16 globals_frame;
	__u16 frame_instruction, frame_function, frame_flags, frame_previous;
	__u16 function_name, function_class, function_file, function_first_line;
	__u16 function_instructions, function_instruction_count;
	__u16 instruction_size, instruction_line;
	__u16 class_name;
	__u16 string_type, string_length, string_data;
};

struct php_layout {
	__u64 globals; /* as an address in the file */
	struct php_offsets at;
};
