/* The running kernel's description of its own types and functions (BTF). */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>

#include "base/cleanup.h"

DEFINE_CLEANUP(struct btf *, btf__free)

bool kernel_has_function(const struct btf *kernel, const char *name);
bool kernel_has_socket_events(const struct btf *kernel);

/*
 * Writes to `fd` those of the kernel's types that are named like one of `own`, with all that they
 * contain. libbpf searches the whole file once for each type, so a short one saves a third of the
 * time that a trace takes to start. Returns 0 or a negative errno.
 */
int kernel_types_excerpt(const struct btf *kernel, const struct btf *own, int fd);
