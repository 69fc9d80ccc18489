/* Pairs DNS queries with their replies, and remembers which name each address was given for. */
#pragma once

#include "bpf/net_types.h"
#include "capture/probe.h"

struct dns_queries {
	struct tracer *tracer;
	struct table open;  /* oldest first */
	struct table names; /* by tag and address; oldest first */
};

void dns_queries_handle(struct dns_queries *queries, const struct dns_event *event);
/* Gives up on those that no resolver still waits for. At the last, it has less patience. */
void dns_queries_expire(struct dns_queries *queries, bool is_last);
/* The name that this target last looked up to get the address, or NULL. */
const char *dns_queries_name(const struct dns_queries *queries, enum tag tag, const void *address);
void dns_queries_release(struct dns_queries *queries);
