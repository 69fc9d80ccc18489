/*
 * Connections that have yet to send their request. A pid can be reused between connect() and the
 * look at /proc, so each gets a challenge after its pidfd is opened. The kernel marks the answer
 * with its sender, and only the process behind that pidfd can then have that pid.
 */
#pragma once

#include <poll.h>
#include <sys/socket.h>

#include "serve/protocol.h"

#define MAX_VISITORS 256

struct visitor {
	int socket;
	int pidfd;
	struct ucred who;
	uint32_t crowd; /* the same for all of one cgroup */
	uint64_t deadline_ns;
	char challenge[CHALLENGE_SIZE];
	ARRAY(char) received;
};

struct acceptor {
	int listener;
	const char *path;
	size_t count;
	struct visitor visitors[MAX_VISITORS]; /* oldest first */
};

int acceptor_open(struct acceptor *acceptor, const char *path, struct error *err);
/* Closes every descriptor, and leaves the socket's file. */
void acceptor_close(struct acceptor *acceptor);

/* Takes in some of those that wait. When it is full, the largest crowd loses its oldest. */
void acceptor_accept(struct acceptor *acceptor);
/* Returns 1 once `ask` is complete and from the right process, 0 until then, or an error. */
int visitor_read(struct visitor *visitor, struct request *request, struct error *err);
/* Takes it out of the acceptor; the caller then releases it. */
struct visitor acceptor_take(struct acceptor *acceptor, size_t index);
void visitor_release(struct visitor *visitor);
