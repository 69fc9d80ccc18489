#pragma once

#include "symbols/protocol.h"

/* Returns a negative errno. */
int stamp_read(int fd, struct file_stamp *stamp);
bool stamp_is_same_content(const struct file_stamp *before, const struct file_stamp *after);
