/* Opening files that a container controls. These calls can block, on FUSE for one. */
#pragma once

#include <stdbool.h>

/* An O_PATH handle for `path` as the container sees it. Links cannot lead out of `root`. */
int root_find(int root, const char *path);
/* Opens a handle for reading if it is a regular file on a file system that only stores. */
int reopen_regular(int handle);

struct statx;

/* Whether the directory is this process's root, or that of process 1. */
bool root_is_of_host(const struct statx *directory);
