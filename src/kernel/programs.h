/* What can be asked of one loaded BPF program. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdint.h>

#include "base/error.h"

/* Returns the program's result, or a negative errno. */
int program_run(const struct bpf_program *program, struct error *err);
/* Runs a task iterator, and visits each `item_size` bytes that it writes. */
int program_iterate(const struct bpf_program *program, size_t item_size,
		    void (*visit)(void *context, const void *item), void *context,
		    struct error *err);
/* The same, for the threads of one process. */
int program_iterate_process(const struct bpf_program *program, uint32_t pid, size_t item_size,
			    void (*visit)(void *context, const void *item), void *context,
			    struct error *err);
/* How often the kernel skipped it because it was already running on that CPU. */
uint64_t program_skipped_runs(const struct bpf_program *program);

/* Whether the kernel takes an empty program of that kind. */
bool program_type_loads(enum bpf_prog_type type, struct bpf_prog_load_opts *options);
