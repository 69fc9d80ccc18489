/*
 * twin: the busy neighbour that must not show. It makes the calls that the tests count, so that a
 * leak spoils their sums, and getpriority, which gives it away where nothing is counted.
 */
#include "lib/workload.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void twin_work(void)
{
	getpriority(PRIO_PROCESS, 0);
	getsid(0);
	getpgid(0);
	getpid();
	require(chdir("/proc/absent") < 0, "chdir");
	spin();
}

int main(void)
{
	if (!gate_wait())
		return 0;

	for (;;) {
		/* Leaves most of a CPU to the test, and still runs in the shortest of traces. */
		struct timespec rest = { .tv_nsec = 2 * NS_PER_MS };

		twin_work();
		syscall(SYS_nanosleep, &rest, NULL);
	}
}
