/* What each kind of frame provides. frames.c has the table of them. */
#pragma once

#include "stacks/code_files.h"
#include "stacks/frame_writer.h"

/* Where a thread was, or will return to. */
struct place {
	enum frame_kind kind;
	/* The offset in the file, for FRAME_USER; the address, for the others. */
	uint64_t position;
	struct code_file *file;	       /* only for FRAME_USER, and NULL if no code is known there */
	const struct process *process; /* NULL in the kernel */
	const struct event *event;     /* that has this stack */
	uint64_t address;
	enum frame_role role;
	const char *language; /* NULL unless it has a role */
	/* For FRAME_JIT: what it is unless a perf map names it; or NULL. */
	const struct script_look *stand_in;
};

struct found_frame {
	uint32_t number;
	/* It is in a BPF program, or in the code that calls one from a tracepoint. */
	bool is_tracing;
	/* It stands for an interrupt, whose work may be a stranger's. */
	bool hides_callees;
};

/* Each function gets the kind's own zeroed state. All but `init` and `find` are optional. */
struct frame_type {
	size_t state_size;

	void (*init)(void *state, struct frame_writer *writer, struct code_files *files);
	/* Defines the frame if it is new. Its name may follow by the end of the interval. */
	struct found_frame (*find)(void *state, const struct place *place);
	/* After a few hundred stacks at most, and before each of the next three. */
	void (*ask_pending)(void *state);
	void (*end_batch)(void *state, uint64_t batch_ns);
	/* Before idle files are dropped: sets `used_ns` of those that it still needs. */
	void (*keep_files)(void *state, uint64_t time_ns);
	void (*end_interval)(void *state, bool is_last);
	void (*forget_process)(void *state, const struct process *process);
	void (*forget_file)(void *state, const struct code_file *file);
	void (*release)(void *state);
};

extern const struct frame_type file_frame_type;
extern const struct frame_type jit_frame_type;
extern const struct frame_type kernel_frame_type;
