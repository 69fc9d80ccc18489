/*
 * crowd CONNECTIONS PEERS HOLD_MS [PER_SECOND]: each round makes that many TCP connections to
 * itself, at PEERS addresses in turn, with one request on each. If HOLD_MS is not 0, all stay open
 * for that long after the last was made. It has a network namespace of its own.
 */
#include <arpa/inet.h>
#include <net/if.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/workload.h"

#define PORT 7000
#define SPARE_DESCRIPTORS 32
#define NS_PER_SECOND (1000 * NS_PER_MS)

static long connections, peers, hold_ms, per_second, started_ns;
static int listener;

static void listen_alone(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };
	struct ifreq loopback = { .ifr_name = "lo", .ifr_flags = IFF_UP };

	require(unshare(CLONE_NEWNET) == 0, "unshare");
	listener = socket(AF_INET, SOCK_STREAM, 0);
	require(ioctl(listener, SIOCSIFFLAGS, &loopback) == 0, "loopback");
	require(bind(listener, (void *)&address, sizeof(address)) == 0 && listen(listener, 8) == 0,
		"listen");
}

static void make_connection(long number)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(PORT),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK + number % peers) };
	long early_ns = per_second ? started_ns + number * NS_PER_SECOND / per_second -
					     clock_ns(CLOCK_MONOTONIC)
				   : 0;
	int client = socket(AF_INET, SOCK_STREAM, 0), server;
	char byte = 0;

	if (early_ns > NS_PER_MS)
		usleep(early_ns / 1000);
	require(connect(client, (void *)&address, sizeof(address)) == 0, "connect");
	server = accept(listener, NULL, NULL);
	require(write(client, &byte, 1) == 1 && read(server, &byte, 1) == 1 &&
			write(server, &byte, 1) == 1 && read(client, &byte, 1) == 1,
		"request");
	if (!hold_ms) {
		close(server);
		close(client);
	}
}

/* A process has only so many descriptors, so each makes its share and leaves the rest to a child.
 */
static void make_from(long first, long share)
{
	int status;

	for (long number = first; number < MIN(first + share, connections); number++)
		make_connection(number);
	if (first + share >= connections) {
		usleep(hold_ms * 1000);
	} else if (fork() == 0) {
		close_range(listener + 1, ~0U, 0);
		make_from(first + share, share);
		_exit(0);
	} else {
		require(wait(&status) > 0 && status == 0, "a child");
	}
}

int main(int argc, char **argv)
{
	struct rlimit limit;

	connections = number_argument(argc, argv, 1, 1000);
	peers = number_argument(argc, argv, 2, 1);
	hold_ms = number_argument(argc, argv, 3, 0);
	per_second = number_argument(argc, argv, 4, 0);
	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	require(setrlimit(RLIMIT_NOFILE, &limit) == 0, "setrlimit");
	listen_alone();
	while (gate_wait()) {
		int status;

		started_ns = clock_ns(CLOCK_MONOTONIC);
		if (fork() == 0) {
			make_from(0, hold_ms ? (long)(limit.rlim_cur - SPARE_DESCRIPTORS) / 2
					     : connections);
			_exit(0);
		}
		require(wait(&status) > 0 && status == 0, "a child");
		gate_report("{\"connections\": %ld, \"elapsed_ns\": %ld}", connections,
			    clock_ns(CLOCK_MONOTONIC) - started_ns);
	}
	return 0;
}
