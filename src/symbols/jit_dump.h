/* A jitdump file, in which a runtime logs the code that it makes. Only the names are read. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "symbols/perf_map.h"

/* An empty name says that the code there has gone. */
typedef void jit_dump_visitor(void *context, struct address_range range, const char *name);

bool jit_dump_is_one(int fd);
/*
 * Visits the whole records from `*position` to `size`, and moves that past them. Code that has
 * moved gets its name from `known`. Returns false if there were too many, and some were left out.
 */
bool jit_dump_read(int fd, off_t *position, off_t size, const struct perf_map *known,
		   jit_dump_visitor *visit, void *context);
