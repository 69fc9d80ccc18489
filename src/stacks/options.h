/* How stacks are walked and named, in a trace and in a later report. */
#pragma once

#include "base/memory.h"
#include "bpf/stack_types.h"
#include "isolation/credentials.h"

struct stack_options {
	ARRAY(char *) debug_directories;
	enum unwind_mode unwind_mode;
	bool want_lines;
	char *store; /* or NULL */
	/* For a recording: what a later search for names needs, and copies of the files. */
	bool wants_addresses;
	bool fills_store;
	uint64_t store_size;

	/* For a client of `serve`. Debug files are read as it would, and only below its root. */
	const struct credentials *reader;
	/* Other people's cgroups, BPF programs and interrupts. */
	bool hides_strangers;
	bool hides_host_files;
	bool hides_kernel_frames;
};
