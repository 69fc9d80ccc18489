/* `ctbpf serve`: admits clients, and starts a session for each. It loads no BPF itself. */
#pragma once

#include "serve/protocol.h"
#include "serve/session.h"

struct server_options {
	const char *socket_path;
	const char *policy_path; /* NULL: the default one, if it is there */
	/* Fills a trace spec from the options of a request. */
	int (*interpret)(const struct request *request, struct trace_spec *trace_spec,
			 struct error *err);
	/* `caller` is NULL for what is about the server. */
	log_function *log;
};

/* Returns at SIGINT or SIGTERM, once its sessions have ended. */
int server_run(const struct server_options *options, struct error *err);
