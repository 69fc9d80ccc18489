/* The address of --listen, and the socket there. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>

#include "base/error.h"

#define DEFAULT_LISTEN "127.0.0.1:9817"

union socket_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct listener {
	union socket_address address;
	/* `address` is IPv4's for every address, and IPv6 is wanted too; once open, is taken too.
	 */
	bool takes_both;
	int socket;
	char name[INET6_ADDRSTRLEN + sizeof("[]:65535")];
};

/* ADDRESS:PORT, [V6]:PORT, localhost:PORT; :PORT for every address; or PORT, for loopback. */
bool listener_parse(struct listener *listener, const char *text);
int listener_open(struct listener *listener, struct error *err);
