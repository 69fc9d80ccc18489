#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Files are stamped by a clock that is behind by up to a tick. */
#define STAMP_LAG_NS (10 * NS_PER_MS)
/* How far a file server's clock may be ahead of this machine's. */
#define CLOCK_SKEW_NS ((int64_t)NS_PER_SECOND)

/* Changes whenever the content may have. */
struct file_stamp {
	uint64_t dev, ino, size, links;
	int64_t modified_ns, changed_ns;
};

/* Returns a negative errno. */
int stamp_read(int fd, struct file_stamp *stamp);
bool stamp_is_same_content(const struct file_stamp *before, const struct file_stamp *after);
