/*
 * Usage: event_worker signal|thread|connection
 *
 * Prints how often it did that, and the nanoseconds that once took in its fastest batch.
 */
#include <arpa/inet.h>
#include <err.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"

#define BATCHES 300
#define BATCH_SIZE 30

static struct sockaddr_in address = { .sin_family = AF_INET };
static int listener;

static void ignore(int number)
{
	(void)number;
}

static bool handle_signal(void)
{
	return raise(SIGUSR1) == 0;
}

static void *end_at_once(void *unused)
{
	return unused;
}

static bool run_thread(void)
{
	pthread_t thread;

	return !pthread_create(&thread, NULL, end_at_once, NULL) && !pthread_join(thread, NULL);
}

/* It ends with a reset, so that no port is left waiting. */
static bool make_connection(void)
{
	int client = socket(AF_INET, SOCK_STREAM, 0);

	return !setsockopt(client, SOL_SOCKET, SO_LINGER, &(struct linger){ true, 0 },
			   sizeof(struct linger)) &&
	       !connect(client, (void *)&address, sizeof(address)) &&
	       !close(accept(listener, NULL, NULL)) && !close(client);
}

int main(int argc, char **argv)
{
	const char *kind = argc > 1 ? argv[1] : "";
	bool (*once)(void) = !strcmp(kind, "signal")	   ? handle_signal
			     : !strcmp(kind, "thread")	   ? run_thread
			     : !strcmp(kind, "connection") ? make_connection
							   : NULL;
	socklen_t size = sizeof(address);
	int64_t fastest_ns = INT64_MAX;

	if (!once)
		errx(2, "say signal, thread or connection");
	signal(SIGUSR1, ignore);
	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size))
		err(1, "cannot listen");
	for (int batch = 0; batch < BATCHES; batch++) {
		int64_t start_ns = monotonic_ns(), duration_ns;

		for (int i = 0; i < BATCH_SIZE; i++)
			if (!once())
				err(1, "%s", kind);
		duration_ns = monotonic_ns() - start_ns;
		fastest_ns = MIN(fastest_ns, duration_ns);
	}
	printf("%d %.1f\n", BATCHES * BATCH_SIZE, (double)fastest_ns / BATCH_SIZE);
	return 0;
}
