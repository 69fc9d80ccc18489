/* Loads, attaches and runs the BPF programs. Nothing is pinned, so all ends with the process. */
#pragma once

#include "bpf/settings.h"

#include <probes.skel.h>

#include "base/memory.h"

struct attachment {
	const struct bpf_program *program;
	struct bpf_link *link;
};

struct loader {
	struct probes *bpf;
	/* The load hands these to the programs. */
	struct settings settings;
	/* Shared with the programs, from the load on. */
	struct live *live;
	ARRAY(struct attachment) attachments;
	ARRAY(const char *) prefixes;
	/* Not 0 in a time namespace. */
	int64_t clock_offset_ns;
};

int loader_open(struct loader *loader, bool show_log, struct error *err);
/* Nothing is loaded but the programs and maps whose names start with a prefix given here. */
void loader_enable(struct loader *loader, const char *prefix);
int loader_load(struct loader *loader, struct error *err);
/*
 * Attaches each program whose section names its hook: a tracepoint, or a function's entry or exit.
 * Those of one hook run in the order of their enabling.
 */
int loader_attach(struct loader *loader, struct error *err);
/* Attaches a program to the trace event with this id. */
int loader_attach_to_event(struct loader *loader, const struct bpf_program *program, long id,
			   struct error *err);
/* Takes over `*fd`, a perf event, if it succeeds. */
int loader_attach_to_perf(struct loader *loader, const struct bpf_program *program, int *fd,
			  struct error *err);
/* Returns when no CPU is running the program any more. */
void loader_detach(struct loader *loader, const struct bpf_program *program);
/* Fails if a program is enabled that nothing would ever run, and that would so count nothing. */
int loader_check_attached(const struct loader *loader, struct error *err);
void loader_release(struct loader *loader);

/* Returns the program's result, or a negative errno. */
int loader_run(const struct bpf_program *program, struct error *err);
/* Runs a task iterator, and visits each `item_size` bytes that it writes. */
int loader_iterate(const struct bpf_program *program, size_t item_size,
		   void (*visit)(void *context, const void *item), void *context,
		   struct error *err);
/* The same, for the threads of one process. */
int loader_iterate_process(const struct bpf_program *program, uint32_t pid, size_t item_size,
			   void (*visit)(void *context, const void *item), void *context,
			   struct error *err);
/* How often the kernel skipped a program because it was already running on that CPU. */
uint64_t loader_skipped_runs(const struct loader *loader);

uint64_t loader_now_ns(const struct loader *loader);
/* An event's time on the wall clock, which files are stamped by. */
int64_t loader_wall_time_ns(const struct loader *loader, uint64_t time_ns);
