/* --keep-last: drops a recording's old events, and the definitions that nothing can use any more.
 */
#pragma once

#include "base/table.h"
#include "recording/format.h"

struct window {
	uint64_t length_ns; /* 0: everything is kept */
	uint64_t begin_ns;
	/* What has ended, by kind and number, to when it was last used. */
	struct table ended;
};

void window_note(struct window *window, const struct record *record);
bool window_is_due(const struct window *window, uint64_t end_ns, bool is_last);
/* Writes a new file, and renames that over `path`. Then it replaces `*fd` and `*size`. */
int window_trim(struct window *window, const char *path, int *fd, uint64_t *size,
		struct error *err);
void window_release(struct window *window);
