/*
 * Usage: socket_worker tcp|unix
 *
 * Plays both ends of one connection, so that it never sleeps. Prints how many requests it
 * answered, and the nanoseconds that one send or receive took.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"

#define BATCHES 500
#define REQUESTS_PER_BATCH 50
#define CALLS_PER_REQUEST 4

static void pass_message(int from, int to)
{
	static char message[64];

	if (send(from, message, sizeof(message), 0) != sizeof(message) ||
	    recv(to, message, sizeof(message), 0) != sizeof(message))
		err(1, "cannot pass a message");
}

int main(int argc, char **argv)
{
	if (argc != 2 || (strcmp(argv[1], "tcp") != 0 && strcmp(argv[1], "unix") != 0))
		errx(2, "say tcp or unix");

	int family = strcmp(argv[1], "tcp") == 0 ? AF_INET : AF_UNIX;
	int listener = socket(family, SOCK_STREAM, 0), client = socket(family, SOCK_STREAM, 0);
	struct sockaddr_in address = { .sin_family = family,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);
	int64_t fastest_ns = INT64_MAX;
	int server;

	/* The kernel chooses the port, or the Unix socket's name. */
	if (bind(listener, (void *)&address, family == AF_INET ? size : sizeof(sa_family_t)) ||
	    listen(listener, 1) || getsockname(listener, (void *)&address, &size) ||
	    connect(client, (void *)&address, size) || (server = accept(listener, NULL, NULL)) < 0)
		err(1, "cannot connect");

	/* The fastest batch counts: interrupts and other tasks can only add to it. */
	for (int batch = 0; batch < BATCHES; batch++) {
		int64_t start_ns = monotonic_ns(), duration_ns;

		for (int request = 0; request < REQUESTS_PER_BATCH; request++) {
			pass_message(client, server);
			pass_message(server, client);
		}
		duration_ns = monotonic_ns() - start_ns;
		fastest_ns = MIN(fastest_ns, duration_ns);
	}
	printf("%d %.1f\n", BATCHES * REQUESTS_PER_BATCH,
	       (double)fastest_ns / REQUESTS_PER_BATCH / CALLS_PER_REQUEST);
	return 0;
}
