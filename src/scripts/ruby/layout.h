/* Where Ruby keeps what its walk reads. Shared with BPF. */
#pragma once

#include "bpf/stack_types.h"

#define RUBY_MAX_HOPS 4

/* The way to a value: each hop adds its distance, and reads the word there. */
struct ruby_way {
	__u8 count;
	__u8 hops[RUBY_MAX_HOPS];
};

/*
 * Distances in bytes from the start of a struct; the names say which. A context is a thread's or
 * a fiber's stack of frames, and a body is the code of a method or a block. tools/script-layout
 * finds them in a running Ruby. What no version has moved is in walk.h.
 */
struct ruby_offsets {
	__u16 context_thread, thread_context;
	__u16 frame_size;
	__u16 body_path, body_label, body_lines;
	__u16 line_entry_size;
	__u16 string_embedded;
	__u16 singleton_flag;
	struct ruby_way class_name, singleton_owner;
};

struct ruby_layout {
	/* The file's initialised variables. The table of symbols is among them. */
	__u64 data, data_size;
	__u32 version; /* 301 for 3.1 */
	struct ruby_offsets at;
};

/* The form of a struct script_code. */
enum ruby_form {
	RUBY_INSTANCE_METHOD,
	RUBY_SINGLETON_METHOD,
};
