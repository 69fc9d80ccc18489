/* Each process's mappings as they were at the time of the event that is being handled. */
#pragma once

#include "base/table.h"
#include "kernel/loader.h"
#include "scripts/runtimes.h"
#include "stacks/address_space.h"
#include "stacks/side_band.h"

#define MAX_JIT_CALLERS 16

/* The interpreter that a process runs. All zeros if it has none that is known. */
struct interpreter {
	const struct script_runtime *runtime;
	struct script_process walked;
	uint32_t file;
	/* These two in the process's addresses. */
	struct offset_span code, entry[MAX_ENTRY_SPANS];
	/* The ways in which its JIT code may be left, and the one that has been seen to work. */
	struct unwind_row jit_rows[MAX_JIT_ROWS], jit_row;
	uint32_t jit_trials;
	/* The few places that have been seen to call that code. */
	uint64_t jit_callers[MAX_JIT_CALLERS];
	/* It has one, which is of no known version or cannot be read. */
	bool is_refused;
	bool has_harmful_memory;
	/* Of asking it for its layout, which it may not have set up yet. */
	uint32_t attempts;
	uint64_t attempted_ns;
	uint32_t inexact_samples;
};

struct process {
	uint32_t pid;
	uint32_t container_pid; /* as it sees itself; 0 until it has been seen in scope */
	uint32_t tid;		/* of a thread that was alive not long ago */
	uint32_t target;	/* NO_TARGET until it has been seen in scope */
	uint32_t root;		/* 0 until it has been looked for */
	struct address_space space;
	/* Followed since its exec, or read from /proc. */
	bool is_known_whole;
	bool has_unopened_files;
	bool is_root_guessed; /* it was gone before it was seen */
	uint64_t scanned_ns;
	uint64_t exited_ns;
	/* Walks through its JIT code, and those of them that broke there. */
	uint64_t jit_walks, broken_jit_walks;
	bool has_known_jit, has_frameless_jit; /* see struct jit_runtime */
	struct interpreter interpreter;
};

struct processes {
	const struct loader *loader;
	struct side_band *side_band;
	struct table by_pid;
	/* After a loss, /proc cannot be trusted for events before this time. */
	uint64_t blind_until_ns;
	/* Called before a process is dropped or runs another program. */
	void (*on_forget)(void *context, struct process *process);
	void *context;
	/* The pids that have mapped a file with an interpreter's name. The owner empties it. */
	ARRAY(uint32_t) new_interpreters;
};

/* Applies the side band up to `time_ns`. */
void processes_advance(struct processes *processes, uint64_t time_ns);
/* NULL if nothing is known of it. */
struct process *processes_find(const struct processes *processes, uint32_t pid);
/* The process of a thread that was in scope at `time_ns`. */
struct process *processes_get(struct processes *processes, const struct thread_identity *thread,
			      uint64_t time_ns);
/* Fills the gaps in what is known from /proc, unless that was just tried. */
void processes_scan(struct processes *processes, struct process *process, uint64_t time_ns);
/* Drops those that have been gone for a while. */
void processes_sweep(struct processes *processes, uint64_t time_ns);
void processes_release(struct processes *processes);
