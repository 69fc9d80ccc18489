/* A request on its way to `serve`, and back from the wire. */
#pragma once

#include "cli/commands.h"
#include "serve/client.h"
#include "serve/demand.h"

/* The socket that the request goes through, or NULL if it is carried out here. */
const char *request_socket(const struct request *request);
/* Connects and asks. Returns an exit status. */
int request_send(const struct request *request, struct client *client, struct error *err);

/* In the server. */
int demand_from_ask(const struct ask *ask, struct demand *demand, struct error *err);
