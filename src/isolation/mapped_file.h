/* Runs in the opener. */
#pragma once

#include "isolation/protocol.h"

/*
 * Opens the very file that a process mapped, with the content that it had then, or fails.
 * `root` is the process's root, or -1. Returns a descriptor or a negative errno.
 */
int mapped_file_open(const struct open_request *request, int root);
