/* A small HTTP server, on libmicrohttpd. Each connection has a thread. */
#pragma once

#include <stdio.h>

#include "export/connections.h"
#include "export/listener.h"
#include "export/log.h"

/* The rest of a long body, which is made as the client takes it. */
struct http_sequel {
	/* Returns false, and prints nothing, at the end. */
	bool (*print_next)(void *state, FILE *body);
	void (*release)(void *state);
	void *state;
};

struct http_request {
	const char *path;
	struct MHD_Connection *connection;
	int socket; /* only to see whether the client has left */
	/* For the answer. */
	FILE *body;
	const char *content_type;
	struct http_sequel sequel;
};

struct http_server {
	/* Returns the status. */
	int (*answer)(void *context, struct http_request *request);
	void *context;
	struct listener listener;
	struct export_log log;
	struct connections connections;
	struct MHD_Daemon *daemon;
};

/* At the address that `listener` has parsed. */
int http_listen(struct http_server *server, struct error *err);
/* Its threads get the caller's mask of signals. */
int http_start(struct http_server *server, struct error *err);
/* Waits for the answers that are under way. */
void http_stop(struct http_server *server);

/* From the query, or NULL. */
const char *http_argument(const struct http_request *request, const char *name);
