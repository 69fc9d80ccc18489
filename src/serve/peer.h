/* Who is at the other end of a connection, by what the kernel and the host's runtimes say. */
#pragma once

#include "scope/target.h"
#include "helpers/credentials.h"

struct peer {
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

/* Fills in all but `pid`, `uid` and `pidfd`. Fails for a peer that is neither one nor the other. */
int peer_identify(struct peer *peer, const struct containers *containers,
		  const struct cgroup_layout *layout, struct error *err);
void peer_release(struct peer *peer);

/* It could load BPF itself. */
bool peer_is_administrator(const struct peer *peer);
/* Whom its traces count against: a container of root's, or a user. The caller frees it. */
char *peer_account(const struct peer *peer);

/* Whether the process is its own. bpf/client.bpf.c has the last word, for each event. */
bool peer_owns(const struct peer *peer, pid_t pid);
/* A process's pid as the peer sees it, or 0. */
pid_t peer_pid_of(const struct peer *peer, pid_t pid);
/* The first process that passes the test, or 0. */
pid_t peer_find_process(const struct peer *peer,
			bool (*test)(const struct peer *peer, pid_t pid, const void *context),
			const void *context);
