/* Where HotSpot keeps what its walk reads. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

/* Addresses of variables, as in the file. Those that a build does not reveal are 0. */
struct java_variables {
	__u32 heaps; /* of code; Java 8 has just one, and no list */
	__u32 call_stub_return;
	__u32 notes_all_places; /* the flag DebugNonSafepoints */
	/* For the frames of a virtual thread that are still in the heap. */
	__u32 has_narrow_pointers, pointer_base, pointer_shift;
	__u32 return_barrier;
	/* Each of these holds a distance. */
	__u32 continuation_tail, chunk_parent, chunk_sp, chunk_bottom, chunk_stack;
};

/* Distances in bytes from the start of a struct, and sizes; the names say which. */
struct java_offsets {
	__u16 list_length, list_items;
	__u16 heap_memory, heap_map, heap_shift, space_low, space_high;
	__u16 block_size, block_is_used;
	__u16 blob_name, blob_frame_words, blob_frame_complete, blob_code;
	__u16 compiled_method, compiled_id, compiled_original_ip, compiled_deopt,
		compiled_handle_deopt;
	__u16 compiled_places, compiled_places_end, compiled_scopes, compiled_methods;
	/* Later versions keep those tables apart from the code. */
	__u16 compiled_constant_data, compiled_changing_data;
	__u16 place_size, place_offset, place_scope;
	__u16 method_body;
	__u16 body_size, body_words, body_pool, body_flags, body_code_size, body_name;
	__u16 pool_size, pool_class, pool_file, class_name, class_file;
	__u16 symbol_length, symbol_text;
	__u16 thread_anchor, thread_stack_top, thread_stack_size, wrapper_anchor, upcall_anchor;
	__u16 anchor_sp, anchor_fp, anchor_ip;
};

struct __attribute__((may_alias)) java_layout {
	struct java_variables variables;
	struct java_offsets at;
	__u16 version;
	/* Whether those fields are addresses, and not distances from the start of the blob. */
	__u8 has_code_address, has_table_addresses;
};

/* What `form` says of a code. */
#define JAVA_STUB 1
#define JAVA_AVOIDS_ZEROS 2

/* From this version on, no byte of a packed number is 0. */
#define JAVA_FIRST_WITHOUT_ZEROS 20

/* A number of 1 to 5 bytes, which are the lowest of `bytes`. Its size is added above 32 bits. */
SHARED_INLINE __u64 java_unpack(__u64 bytes, _Bool avoids_zeros)
{
	__u32 number = 0;

	for (__u64 size = 1;; size++, bytes >>= 8) {
		number += ((__u32)(bytes & 0xff) - avoids_zeros) << 6 * (size - 1);
		if ((bytes & 0xff) < 192 || size == 5)
			return size << 32 | number;
	}
}
