/*
 * resolve NAME...: a round looks each name up with the C library, which asks for both kinds of
 * address, and connects to port 7001 of what it finds. It reports how many names it found.
 */
#include <netdb.h>
#include <unistd.h>

#include "../lib/workload.h"

int main(int argc, char **argv)
{
	while (gate_wait()) {
		int found = 0;

		for (int i = 1; i < argc; i++) {
			struct addrinfo *list;

			if (getaddrinfo(argv[i], "7001",
					&(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &list))
				continue;

			int fd = socket(list->ai_family, SOCK_STREAM, 0);

			require(fd >= 0, "socket");
			found += connect(fd, list->ai_addr, list->ai_addrlen) == 0;
			close(fd);
			freeaddrinfo(list);
		}
		gate_report("{\"found\": %d}", found);
	}
	return 0;
}
