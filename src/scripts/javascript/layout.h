/* Where V8 keeps what its walk reads. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

/* What no symbol of the file says. Distances are in bytes from the start of an object. */
struct v8_version {
	__u16 major, minor;
	__u16 shared_script;
	__u16 code_deopt, code_positions, code_size;
	__u16 bytecode_positions;
	/* Whether the entries of a table of positions have two flags, and not one in their sign. */
	__u16 has_position_flags;
};

/* Each is the value of one symbol. */
struct v8_constants {
	/* Distances. */
	__u32 function_shared, shared_name, script_name, script_source, stream_header,
		bytecode_header;
	/* Indexes. */
	__u32 scope_variables, deopt_literals, deopt_id, deopt_shared, deopt_inlined;
	/* The types of objects. */
	__u32 first_function, function_count, shared, scope, script, debug_info, stream, code,
		bytecode, deopt, bytes;
	/* The types of frames. */
	__u32 entry, construct_entry, exit, builtin_exit, api_exit, regexp, wasm;
};

struct __attribute__((may_alias)) v8_layout {
	struct v8_version version;
	struct v8_constants is;
};

/* The `form` of a code is its script's number, or one of these. */
#define V8_REGEXP_FORM 0xffffffff
#define V8_WASM_FORM 0xfffffffe
