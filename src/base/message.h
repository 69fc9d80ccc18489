/* Unix sockets, and messages on them with at most one descriptor each. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>
#include <sys/un.h>

/* `fd` may be -1. Never blocks. Returns a negative errno. */
int message_send(int socket, const void *bytes, size_t size, int fd);
/* Returns the size, 0 once the peer has gone, or a negative errno. Sets `*fd`, unless NULL. */
ssize_t message_receive(int socket, void *bytes, size_t capacity, int *fd, int flags);

/* False, with errno set, if the path is too long. */
bool socket_address(struct sockaddr_un *address, const char *path);
/* A stream socket that does not block, or a negative errno. */
int socket_connect(const char *path);
