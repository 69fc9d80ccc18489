/* Who is at the other end of a connection, by what the kernel and the host's runtimes say. */
#pragma once

#include "scope/target.h"
#include "isolation/credentials.h"

struct caller {
	pid_t pid;
	uid_t uid;
	int pidfd; /* borrowed */
	struct credentials credentials;
	uint64_t capabilities;
	uint64_t pid_namespace;
	int pid_depth; /* of that, below the server's */

	/* Borrowed until the next discovery. NULL for a user of the host. */
	const struct container *container;
	/* What holds that container. */
	struct target home;
};

/* Fills in all but `pid`, `uid` and `pidfd`. Fails for a caller that is neither one nor the other.
 */
int caller_identify(struct caller *caller, const struct containers *containers,
		    const struct cgroup_layout *layout, struct error *err);
void caller_release(struct caller *caller);

/* It could load BPF itself. */
bool caller_is_administrator(const struct caller *caller);
/* Whom its traces count against: a container of root's, or a user. The caller frees it. */
char *caller_account(const struct caller *caller);

/* Whether the process is its own. bpf/client.bpf.c has the last word, for each event. */
bool caller_owns(const struct caller *caller, pid_t pid);
/* A process's pid as the caller sees it, or 0. */
pid_t caller_pid_of(const struct caller *caller, pid_t pid);
/* The first process that passes the test, or 0. */
pid_t caller_find_process(const struct caller *caller,
			  bool (*test)(const struct caller *caller, pid_t pid, const void *context),
			  const void *context);
