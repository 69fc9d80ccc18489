#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "stream/records.h"

/* Leaves zeros for what cannot be read. */
void namespaces_of_process(pid_t pid, struct namespace_id namespaces[NAMESPACE_COUNT]);

struct namespace_id namespace_of_fd(int fd);
bool namespace_has_process(enum namespace_kind kind, uint64_t inode);

struct opened_namespace {
	int fd;
	enum namespace_kind kind;
	/* For a pid namespace its first process, else any process in it; or 0. */
	pid_t inhabitant;
};

/* Opens the namespace that `text` names: a path, "KIND:[INODE]" or, if `wants_pid`, an inode. */
int namespace_open(struct opened_namespace *opened, const char *text, bool wants_pid,
		   struct error *err);
