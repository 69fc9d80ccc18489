/* Datagrams on a Unix socket, each with at most one descriptor. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

/* `fd` may be -1. Never blocks. Returns a negative errno. */
int message_send(int socket, const void *bytes, size_t size, int fd);
/* Returns the size, 0 once the peer has gone, or a negative errno. Sets `*fd`, unless NULL. */
ssize_t message_receive(int socket, void *bytes, size_t capacity, int *fd, int flags);
