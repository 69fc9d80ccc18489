/* The versions of Ruby whose layout is known. */
#pragma once

#include <stdint.h>

#include "scripts/ruby/layout.h"

struct ruby_version {
	uint32_t version; /* 301 for 3.1 */
	struct ruby_offsets at;
};

/* NULL if it is not known. */
const struct ruby_version *ruby_version_find(uint32_t version);
