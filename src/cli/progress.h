/* One line on a terminal's standard error, for work that takes a while. */
#pragma once

#include "base/error.h"

/* Shows nothing in the first half second after progress_clear(), and little after that. */
printf_like(1) void progress_show(const char *format, ...);
/* Before anything else is printed. */
void progress_clear(void);
