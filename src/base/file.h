/* Small files of the host: /proc, /sys and the runtimes' state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

/* The text of the file at a formatted path, for the caller to free; or NULL, with errno set. */
printf_like(1) char *file_read(const char *path_format, ...);
char *file_read_at(int directory, const char *name);
/* open() at a formatted path, with O_CLOEXEC. What it creates is private. */
printf_like(2) int file_open(int flags, const char *path_format, ...);
/* The number that starts the file, or `fallback`. */
long file_read_number(const char *path, long fallback);

/* Cuts the next line off `*text`, in place. NULL at the end. */
char *next_line(char **text);

/* Returns 0 or a negative errno. */
int write_all(int fd, const void *bytes, size_t size);
/* Makes the missing folders above a path, for their owner alone. Returns 0 or a negative errno. */
int make_folders_above(const char *path);
