/*
 * paced PARSE_US RENDER_US NAP_US: starts a turn every 20 ms or so, without end. A turn uses that
 * much CPU time in parse() and in render() themselves, and then sleeps that long.
 */
#include "lib/workload.h"

#include <sys/select.h>
#include <unistd.h>

#define TURN_US 20000

static inline __attribute__((always_inline)) void work_for(long duration_us)
{
	long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_us * 1000;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile int i = 0; i < 150000; i++)
			;
}

static void parse(long duration_us)
{
	work_for(duration_us);
}

static void render(long duration_us)
{
	work_for(duration_us);
}

static void nap(long duration_us)
{
	usleep(duration_us);
}

int main(int argc, char **argv)
{
	long next_ns = clock_ns(CLOCK_MONOTONIC);

	if (!gate_wait())
		return 0;
	gate_report("{}");
	for (long turn = 0;; turn++) {
		parse(number_argument(argc, argv, 1, 0));
		render(number_argument(argc, argv, 2, 0));
		if (number_argument(argc, argv, 3, 0))
			nap(number_argument(argc, argv, 3, 0));
		/* Turns of one length would fall into step with the samples. */
		next_ns = (turn ? next_ns : clock_ns(CLOCK_MONOTONIC)) +
			  (TURN_US - 1000 + turn * turn % 1999) * 1000;

		long left_us = (next_ns - clock_ns(CLOCK_MONOTONIC)) / 1000;

		if (left_us > 0)
			select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = left_us });
	}
}
