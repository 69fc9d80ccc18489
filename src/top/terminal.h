/* Takes the terminal over, and gives it back as it was, whichever signal ends the process. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

/* Whether standard input and output are a terminal that can show a screen. */
bool terminal_is_usable(void);
/* Before any thread but the signal watcher is made. Returns a descriptor for terminal_answer(). */
int terminal_prepare(struct error *err);
/* From here on, messages are kept until the terminal is left. */
void terminal_enter(void);
/* When that descriptor is readable: follows a resize, or stops the process until it is continued.
 */
void terminal_answer(int fd);
void terminal_leave(void);
