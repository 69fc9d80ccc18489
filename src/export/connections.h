/*
 * The open connections of the HTTP server. When there are too many, the one that has been quiet for
 * longest is closed. To refuse the new one instead would let idle ones keep every scrape out.
 */
#pragma once

#include <netdb.h>
#include <pthread.h>
#include <sys/socket.h>

#include "base/table.h"

#define MAX_OPEN_CONNECTIONS 128

struct connections {
	pthread_mutex_t lock;
	struct table open; /* by descriptor */
};

/* Sets `evicted` to the address of one that made room, or to "". */
void connections_add(struct connections *connections, int fd, char evicted[INET6_ADDRSTRLEN]);
/* Before the descriptor is closed. */
void connections_remove(struct connections *connections, int fd);
/* While it is busy, it waits for the server and not the server for it, so it is never closed. */
void connections_note_activity(struct connections *connections, int fd, bool is_busy);
