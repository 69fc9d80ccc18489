/* What ctbpf takes from a DNS message, which is hostile and may be cut short. */
#pragma once

#include <arpa/nameser.h>
#include <netinet/in.h>
#include <stdbool.h>

#define MAX_DNS_ADDRESSES 32

struct dns_message {
	uint16_t id;
	bool is_reply;
	/* The result's name, such as NXDOMAIN; or NULL if it is no error. */
	const char *error;
	/* In lower case, and with what is not printable escaped. */
	char name[NS_MAXDNAME];
	/* IPv4 is mapped into IPv6. */
	struct in6_addr addresses[MAX_DNS_ADDRESSES];
	size_t address_count;
};

/* Returns false unless it is a query, or the reply to one, that has a question. */
bool dns_message_parse(struct dns_message *message, const uint8_t *bytes, size_t size);
