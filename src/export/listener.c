#include "export/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <strings.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/parse.h"

bool listener_parse(struct listener *listener, const char *text)
{
	union socket_address *address = &listener->address;
	cleanup_free char *copy = must_copy_string(text);
	char *host = (char *)after_prefix(copy, "http://") ?: copy;
	char *slash = strrchr(host, '/');

	if (slash && !slash[1])
		*slash = '\0';

	char *colon = strrchr(host, ':');
	uint64_t port;

	if (!parse_count(colon ? colon + 1 : host, 0, UINT16_MAX, &port))
		return false;
	if (colon)
		*colon = '\0';
	if (colon && *host == '[' && colon[-1] == ']') {
		colon[-1] = '\0';
		address->v6 =
			(struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = htons(port) };
		return inet_pton(AF_INET6, host + 1, &address->v6.sin6_addr) == 1;
	}
	if (!colon || strcasecmp(host, "localhost") == 0)
		host = "127.0.0.1";
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET, .sin_port = htons(port) };
	listener->takes_both = !*host;
	return inet_pton(AF_INET, *host ? host : "0.0.0.0", &address->v4.sin_addr) == 1;
}

static void describe(struct listener *listener)
{
	const union socket_address *address = &listener->address;
	bool is_v6 = address->any.sa_family == AF_INET6;
	char host[INET6_ADDRSTRLEN];

	inet_ntop(address->any.sa_family,
		  is_v6 ? (const void *)&address->v6.sin6_addr : &address->v4.sin_addr, host,
		  sizeof(host));
	snprintf(listener->name, sizeof(listener->name), is_v6 ? "[%s]:%u" : "%s:%u", host,
		 ntohs(address->v4.sin_port));
}

static bool set_option(int fd, int level, int name, int value)
{
	return setsockopt(fd, level, name, &value, sizeof(value)) == 0;
}

/* Returns 0 or a negative errno. */
static int listen_at(struct listener *listener, union socket_address address)
{
	cleanup_fd int fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

	if (fd < 0 || !set_option(fd, SOL_SOCKET, SO_REUSEADDR, true) ||
	    (listener->takes_both && !set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, false)) ||
	    bind(fd, &address.any, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, &address.any, &(socklen_t){ sizeof(address) }) < 0)
		return -errno;
	/* Both families have it in this place. */
	listener->address.v4.sin_port = address.v4.sin_port;
	listener->socket = take_fd(&fd);
	return 0;
}

int listener_open(struct listener *listener, struct error *err)
{
	union socket_address every_v6 = { .v6 = { .sin6_family = AF_INET6,
						  .sin6_port = listener->address.v4.sin_port } };
	int result = listen_at(listener, listener->takes_both ? every_v6 : listener->address);

	/* The kernel has no IPv6, or this process may not use it. */
	if (listener->takes_both && result < 0 && result != -EADDRINUSE) {
		listener->takes_both = false;
		result = listen_at(listener, listener->address);
	}
	describe(listener);
	return result < 0 ? error_set(err, result,
				      "cannot listen on %s: %s; give another address with --listen",
				      listener->name, strerror(-result))
			  : 0;
}
