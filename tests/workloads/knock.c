/*
 * knock PLACE count=N: a round starts N connects, keeps them open, and reports how they fared:
 *   `connected`, `refused`, `no_port`, or `waiting` if there is no outcome within wait=5000 ms.
 * knock PLACE backlog=N: listens there, and never accepts.
 */
#include <errno.h>
#include <poll.h>

#include "net/sockets.h"

static int outcome_of_connect(const struct place *place, int wait_ms)
{
	int fd = socket_for(place, SOCK_NONBLOCK), error = 0;

	if (connect(fd, &place->any, place->size) == 0)
		return 0;
	if (errno != EINPROGRESS)
		return errno;
	if (poll(&(struct pollfd){ fd, POLLOUT, 0 }, 1, wait_ms) == 0)
		return EINPROGRESS;
	getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &(socklen_t){ sizeof(error) });
	return error;
}

int main(int argc, char **argv)
{
	require(argc > 2, "a place and an option");

	struct place place = place_of(argv[1]);

	if (option(argv, "backlog", 0))
		listen_at(&place, option(argv, "backlog", 0));
	while (gate_wait()) {
		int outcomes[256] = {};

		for (long left = option(argv, "count", 0); left > 0; left--)
			outcomes[outcome_of_connect(&place, option(argv, "wait", 5000)) & 255]++;
		gate_report(
			"{\"connected\": %d, \"refused\": %d, \"no_port\": %d, \"waiting\": %d}",
			outcomes[0], outcomes[ECONNREFUSED], outcomes[EADDRNOTAVAIL],
			outcomes[EINPROGRESS]);
	}
	return 0;
}
