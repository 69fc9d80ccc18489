/* A helper process, started when first needed and ended if it misses a deadline. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/memory.h"

struct helper_supervisor {
	/*
	 * Called again and again while a reply is slow to come, with how long the helper has used
	 * no CPU time. Returning true gives up on it before its deadline.
	 */
	bool (*should_give_up)(void *context, uint64_t stalled_ns);
	void *context;
};

struct helper {
	const char *name;
	int handover_fd;    /* or -1 */
	char **environment; /* or NULL, for none */
	pid_t pid;	    /* 0 while there is none */
	int socket;
	struct helper_supervisor supervisor; /* optional */
	/* Killed, but perhaps stuck in the kernel, so never waited for. */
	ARRAY(pid_t) unreaped;
};

/* Returns the reply's size; -ETIMEDOUT or -EPIPE mean that the helper and all it held are gone. */
ssize_t helper_call(struct helper *helper, const void *request, size_t request_size, int fd,
		    void *reply, size_t reply_capacity, uint64_t patience_ns);
/* The two halves of a call. */
int helper_send(struct helper *helper, const void *request, size_t request_size, int fd);
ssize_t helper_receive(struct helper *helper, void *reply, size_t reply_capacity,
		       uint64_t patience_ns);
void helper_release(struct helper *helper);
