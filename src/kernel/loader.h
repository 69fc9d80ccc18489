/* Loads, attaches and runs the BPF programs. Nothing is pinned, so all ends with the process. */
#pragma once

#include "bpf/settings.h"

#include <probes.skel.h>
#include <stdio.h>

#include "base/memory.h"
#include "kernel/gate.h"
#include "kernel/programs.h"

struct attachment {
	const struct bpf_program *program;
	/* Neither of these behind the gate. */
	struct bpf_link *link;
	int event_fd;
};

struct loader {
	struct probes *bpf;
	/* The load hands these to the programs. The rare ones must be set before the opening. */
	struct settings settings;
	/* Shared with the programs, from the load on. */
	struct live *live;
	ARRAY(struct attachment) attachments;
	ARRAY(const char *) prefixes;
	struct gate_pass pass;
	/* Both go with the load. */
	struct btf *kernel_types;
	FILE *excerpt;
	/* Not 0 in a time namespace. */
	int64_t clock_offset_ns;
};

/* Only before the load. NULL if the kernel has none, which the load will then explain. */
const struct btf *loader_kernel_types(struct loader *loader);
int loader_open(struct loader *loader, bool show_log, struct error *err);
/* Nothing is loaded but the programs and maps whose names start with a prefix given here. */
void loader_enable(struct loader *loader, const char *prefix);
/* Loads a program that loader_attach() leaves alone, since it may turn out not to be needed. */
void loader_enable_spare(struct bpf_program *program);
int loader_load(struct loader *loader, struct error *err);
/*
 * Attaches each program whose section names its hook: a tracepoint, or a function's entry or exit.
 * Those of one hook run in the order of their enabling.
 */
int loader_attach(struct loader *loader, struct error *err);
int loader_attach_spare(struct loader *loader, const struct bpf_program *program,
			struct error *err);
/* Attaches a program to the trace event with this id. */
int loader_attach_to_event(struct loader *loader, const struct bpf_program *program, long id,
			   struct error *err);
/* For a kprobe.multi or a kretprobe.multi. */
int loader_attach_to_functions(struct loader *loader, const struct bpf_program *program,
			       const char **names, size_t count, struct error *err);
/* Takes over `*fd`, a perf event, if it succeeds. */
int loader_attach_to_perf(struct loader *loader, const struct bpf_program *program, int *fd,
			  struct error *err);
/* Returns when no CPU is running the program any more. */
void loader_detach(struct loader *loader, const struct bpf_program *program);
/* Fails if a program is enabled that nothing would ever run, and that would so count nothing. */
int loader_check_attached(const struct loader *loader, struct error *err);
void loader_release(struct loader *loader);

/* The events that reached no program, since the kernel or the gate skipped it. */
uint64_t loader_skipped_runs(const struct loader *loader);

uint64_t loader_now_ns(const struct loader *loader);
/* An event's time on the wall clock, which files are stamped by. */
int64_t loader_wall_time_ns(const struct loader *loader, uint64_t time_ns);
