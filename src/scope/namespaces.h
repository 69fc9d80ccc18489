#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"
#include "stream/records.h"

/* Leaves zeros for what cannot be read. */
void namespaces_of_process(pid_t pid, struct namespace_id namespaces[NAMESPACE_COUNT]);

/*
 * Opens the pid namespace that `text` names: an inode number, "pid:[INODE]" or a path. Returns a
 * descriptor, which keeps its inode number from being used again, and finds its first process.
 */
int pidns_open(const char *text, struct namespace_id *id, pid_t *init, struct error *err);
