/* A small HTTP server, on libmicrohttpd. Each connection has a thread. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

#define DEFAULT_LISTEN "127.0.0.1:9817"

union listen_address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

struct http_request {
	const char *path;
	struct MHD_Connection *connection;
	/* For the answer. */
	FILE *body;
	const char *content_type;
};

struct http_server {
	/* Returns the status. */
	int (*answer)(void *context, struct http_request *request);
	void *context;
	int socket;
	char address[INET6_ADDRSTRLEN + sizeof("[]:65535")];
	struct MHD_Daemon *daemon;
};

/* ADDRESS:PORT, [V6]:PORT, localhost:PORT; :PORT for every address; or PORT, for loopback. */
bool http_parse_address(const char *text, union listen_address *address);
int http_listen(struct http_server *server, const union listen_address *address, struct error *err);
/* Its threads get the caller's mask of signals. */
int http_start(struct http_server *server, struct error *err);
/* Waits for the answers that are under way. */
void http_stop(struct http_server *server);

/* From the query, or NULL. */
const char *http_argument(const struct http_request *request, const char *name);
