/* stubs [MS]: for MS of CPU time, calls_abs() calls abs() and calls_ffs() calls ffs(), in libc. */
#include <stdlib.h>
#include <strings.h>

#include "../lib/workload.h"

#define CALLS 100000

static volatile int sink;

__attribute__((noinline)) void calls_abs(void)
{
	for (int i = 0; i < CALLS; i++)
		sink = abs(i);
}

__attribute__((noinline)) void calls_ffs(void)
{
	for (int i = 0; i < CALLS; i++)
		sink = ffs(i);
}

int main(int argc, char **argv)
{
	long end_ns = number_argument(argc, argv, 1, 100) * NS_PER_MS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns) {
		calls_abs();
		calls_ffs();
	}
	return 0;
}
