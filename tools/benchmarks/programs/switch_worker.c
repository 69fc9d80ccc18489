/*
 * Two threads pass a byte back and forth through pipes. For each line of input it prints how many
 * switches it made, and the time of one in its fastest batch.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"

#define BATCHES 60
#define ROUND_TRIPS 250

static int there[2], back[2];

static void pass(int from, int to)
{
	char byte = 0;

	if ((to >= 0 && write(to, &byte, 1) != 1) || (from >= 0 && read(from, &byte, 1) != 1))
		err(1, "pipe");
}

static void *echo(void *unused)
{
	for (pass(there[0], -1);;)
		pass(there[0], back[1]);
	return unused;
}

int main(void)
{
	pthread_t thread;
	char line[16];

	if (pipe(there) < 0 || pipe(back) < 0 || pthread_create(&thread, NULL, echo, NULL))
		err(1, "start");
	while (fgets(line, sizeof(line), stdin)) {
		double best_ns = 1e18;

		for (int batch = 0; batch < BATCHES; batch++) {
			double start_ns = monotonic_ns();

			for (int i = 0; i < ROUND_TRIPS; i++)
				pass(back[0], there[1]);

			double took_ns = monotonic_ns() - start_ns;

			best_ns = took_ns < best_ns ? took_ns : best_ns;
		}
		printf("%d %.1f\n", 2 * BATCHES * ROUND_TRIPS, best_ns / (2 * ROUND_TRIPS));
		fflush(stdout);
	}
	return 0;
}
