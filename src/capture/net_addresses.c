#include "capture/net_addresses.h"

#include <arpa/inet.h>

#include "base/memory.h"

char *ip_address_text(const struct in6_addr *address)
{
	char text[INET6_ADDRSTRLEN];

	return must_copy_string(
		IN6_IS_ADDR_V4MAPPED(address)
			? inet_ntop(AF_INET, &address->s6_addr32[3], text, sizeof(text))
			: inet_ntop(AF_INET6, address, text, sizeof(text)));
}

char *endpoint_address_text(const struct endpoint *endpoint)
{
	if (endpoint->protocol != PROTOCOL_UNIX)
		return ip_address_text((const struct in6_addr *)endpoint->address);
	if (*endpoint->path)
		return must(strndup(endpoint->path, endpoint->path_size));

	/* An abstract name starts with a NUL, and some programs fill it up with more. */
	char *name = must(calloc(1, UNIX_PATH_SIZE + 1));
	size_t size = endpoint->path_size;

	while (size > 1 && !endpoint->path[size - 1])
		size--;
	for (size_t i = 0; i < size; i++)
		name[i] = endpoint->path[i] ?: '@';
	return name;
}
