/* The versions of PHP whose layout is known. */
#pragma once

#include <stdint.h>

#include "scripts/php/layout.h"

struct php_version {
	uint32_t api; /* the date that extensions are built for */
	uint32_t major, minor;
	struct php_offsets at;
};

/* NULL if it is not known. */
const struct php_version *php_version_find(uint32_t api);
