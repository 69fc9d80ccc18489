/*
 * naps COUNT: sleeps 30 ms in long_nap and 10 ms in short_nap, COUNT times each, while a second
 * thread stays blocked in never_wakes. The two naps' frames differ in nothing but their address.
 */
#include <pthread.h>
#include <unistd.h>

#include "../lib/workload.h"
#include "frame.h"

static long long_ns, short_ns;

static inline __attribute__((always_inline)) void nap(long ms, long *slept_ns)
{
	*slept_ns -= clock_ns(CLOCK_MONOTONIC);
	usleep(ms * 1000);
	*slept_ns += clock_ns(CLOCK_MONOTONIC);
}

FRAME static void long_nap(void)
{
	nap(30, &long_ns);
}

FRAME static void short_nap(void)
{
	nap(10, &short_ns);
}

FRAME static void *never_wakes(void *unused)
{
	while (pause())
		;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	require(pthread_create(&thread, NULL, never_wakes, NULL) == 0, "thread");
	while (gate_wait()) {
		long_ns = short_ns = 0;
		for (long left = number_argument(argc, argv, 1, 10); left > 0; left--) {
			long_nap();
			short_nap();
		}
		gate_report("{\"long_ns\": %ld, \"short_ns\": %ld}", long_ns, short_ns);
	}
	return 0;
}
