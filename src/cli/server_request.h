/* A request on its way to `serve`, and back from the wire. */
#pragma once

#include "cli/commands.h"
#include "serve/client.h"
#include "serve/trace_spec.h"

/* The socket that the request goes through, or NULL if it is carried out here. */
const char *invocation_socket(const struct invocation *invocation);
/* Connects and asks. Returns an exit status. */
int invocation_send(const struct invocation *invocation, struct client *client, struct error *err);

/* In the server. */
int trace_spec_from_request(const struct request *request, struct trace_spec *trace_spec,
			    struct error *err);
