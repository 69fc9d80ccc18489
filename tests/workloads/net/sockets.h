/* What the network workloads share: addresses, options, and the times that they measure. */
#pragma once

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#include "../lib/workload.h"

#define MAX_TIMES 4096

struct place {
	int type;
	socklen_t size;
	union {
		struct sockaddr any;
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
		struct sockaddr_un local;
	};
};

/* tcp,ADDRESS,PORT or udp,ADDRESS,PORT; unix,PATH or packet,PATH, where @NAME is abstract. */
static inline struct place place_of(char *text)
{
	const char *kind = strsep(&text, ","), *address = strsep(&text, ",");
	struct place place = { .type = !strcmp(kind, "udp")	 ? SOCK_DGRAM
				       : !strcmp(kind, "packet") ? SOCK_SEQPACKET
								 : SOCK_STREAM };

	require(address, "an address");
	if (!text) {
		place.any.sa_family = AF_UNIX;
		snprintf(place.local.sun_path, sizeof(place.local.sun_path), "%s", address);
		place.size = offsetof(struct sockaddr_un, sun_path) + strlen(address);
		if (*address == '@')
			*place.local.sun_path = '\0';
		return place;
	}

	bool is_ipv6 = strchr(address, ':');

	place.any.sa_family = is_ipv6 ? AF_INET6 : AF_INET;
	place.size = is_ipv6 ? sizeof(place.ipv6) : sizeof(place.ipv4);
	place.ipv4.sin_port = htons(strtol(text, NULL, 10));
	require(inet_pton(place.any.sa_family, address,
			  is_ipv6 ? (void *)&place.ipv6.sin6_addr : &place.ipv4.sin_addr) == 1,
		address);
	return place;
}

static inline int socket_for(const struct place *place, int flags)
{
	int fd = socket(place->any.sa_family, place->type | flags, 0);

	require(fd >= 0, "socket");
	return fd;
}

/* These fail harmlessly on a socket that has no such option. */
static inline void turn_on(int fd, int level, int name)
{
	setsockopt(fd, level, name, &(int){ 1 }, sizeof(int));
}

static inline int listen_at(const struct place *place, int backlog)
{
	int fd = socket_for(place, 0);

	turn_on(fd, SOL_SOCKET, SO_REUSEADDR);
	turn_on(fd, SOL_SOCKET, SO_REUSEPORT);
	turn_on(fd, IPPROTO_TCP, TCP_NODELAY);
	require(bind(fd, &place->any, place->size) == 0, "bind");
	require(place->type == SOCK_DGRAM || listen(fd, backlog) == 0, "listen");
	return fd;
}

static inline int connect_to(const struct place *place)
{
	int fd = socket_for(place, 0);

	turn_on(fd, IPPROTO_TCP, TCP_NODELAY);
	require(connect(fd, &place->any, place->size) == 0, "connect");
	return fd;
}

/* Among the arguments, NAME=NUMBER; or NAME alone, which is 1. */
static inline long option(char **arguments, const char *name, long fallback)
{
	size_t length = strlen(name);

	for (; *arguments; arguments++) {
		if (strcmp(*arguments, name) == 0)
			return 1;
		if (strncmp(*arguments, name, length) == 0 && (*arguments)[length] == '=')
			return strtol(*arguments + length + 1, NULL, 10);
	}
	return fallback;
}

/* A clock is read before or after a system call, so each time is known to lie between two. */
struct measured {
	long count, sent, received, connects;
	long least_ns[MAX_TIMES], most_ns[MAX_TIMES];
};

static inline void measure(struct measured *measured, long least_ns, long most_ns)
{
	require(measured->count < MAX_TIMES, "too many times");
	measured->least_ns[measured->count] = least_ns;
	measured->most_ns[measured->count++] = most_ns;
}

static inline int compare_times(const void *left, const void *right)
{
	return (*(const long *)left > *(const long *)right) -
	       (*(const long *)left < *(const long *)right);
}

static inline long percentile(long *times_ns, long count, int percent)
{
	qsort(times_ns, count, sizeof(*times_ns), compare_times);
	return count ? times_ns[(count * percent - 1) / 100] : 0;
}

static inline void report_and_reset(struct measured *measured)
{
	static struct measured all;

	all = *measured;
	*measured = (struct measured){};
	gate_report("{\"count\": %ld, \"p50_ns\": [%ld, %ld], \"p99_ns\": [%ld, %ld], "
		    "\"bytes_sent\": %ld, \"bytes_received\": %ld, \"connects\": %ld}",
		    all.count, percentile(all.least_ns, all.count, 50),
		    percentile(all.most_ns, all.count, 50), percentile(all.least_ns, all.count, 99),
		    percentile(all.most_ns, all.count, 99), all.sent, all.received, all.connects);
}
