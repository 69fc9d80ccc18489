/* Opening a file with no more right to it than a traced process has. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define MAX_GROUPS 64

struct credentials {
	uint32_t uid, gid;
	uint32_t group_count;
	gid_t groups[MAX_GROUPS];
};

bool credentials_read(pid_t pid, struct credentials *credentials);
/*
 * In the opener: opens a regular file below `root` as that user, with no capability. The file
 * must belong to that user or to root. Returns a descriptor or a negative errno.
 */
int credentials_open(const struct credentials *credentials, int root, const char *path);
