/* The addresses of endpoints as text, for the caller to free. */
#pragma once

#include <netinet/in.h>

#include "bpf/net_types.h"

char *ip_address_text(const struct in6_addr *address);
char *endpoint_address_text(const struct endpoint *endpoint);
