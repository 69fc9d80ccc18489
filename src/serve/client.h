/* A client's end of a connection to `serve`. */
#pragma once

#include "serve/protocol.h"

struct client {
	/* Set by the caller. */
	const char *path;
	struct stream *stream;
	void (*on_notice)(const char *text);

	int socket;
	ARRAY(char) received;
	uint64_t spoke_ns;
	/* How many of each have come. */
	uint64_t acknowledgements, intervals;

	char *targets; /* once the probes are live */
	bool have_targets_ended;
	bool is_finished;
	/* The server's last word, if it had one. */
	struct error verdict;
	int status;
	bool is_refused;
};

/* Returns once the probes are live, or the list is complete. */
int client_start(struct client *client, struct request *request, struct error *err);
/* Passes on what has come, and tells the server that the client is alive. */
int client_poll(struct client *client, struct error *err);
/* Returns once the server has carried it out. */
int client_order(struct client *client, enum order_byte order, struct error *err);
void client_release(struct client *client);
