/* The command lines of the processes that have been alive lately. */
#pragma once

#include "base/table.h"
#include "stream/records.h"

struct command_lines {
	struct table by_process;
};

void command_lines_add(struct command_lines *lines, const struct record *record);
/* With spaces between the arguments; or NULL. */
const char *command_lines_find(const struct command_lines *lines,
			       const struct record_thread *thread);
/* Between intervals. Each lists its living processes, so what two have not listed has ended. */
void command_lines_age(struct command_lines *lines);
void command_lines_release(struct command_lines *lines);
