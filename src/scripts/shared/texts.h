/* The names that a walk has copied, as strings. */
#pragma once

#include "scripts/shared/walk_types.h"

/* One part of `code`, up to its first NUL and in UTF-8 if it has a width. The caller frees it. */
char *script_text(const struct script_code *code, enum script_part part);
