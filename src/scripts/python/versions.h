/* The versions of CPython whose layout is known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "scripts/python/layout.h"

struct python_version {
	uint32_t minor;
	bool is_free_threaded;
	struct python_offsets at;
	/* Where this is not 0, the runtime's variable has the offset itself at that distance. */
	struct python_offsets published_at;
};

/* NULL if it is not known. */
const struct python_version *python_version_find(uint32_t minor, bool is_free_threaded);
