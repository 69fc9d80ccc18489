/*
 * twin: the busy neighbour that must not show. It makes the calls that the tests count, so that a
 * leak spoils their sums, and getpriority, which gives it away where nothing is counted.
 */
#include "lib/workload.h"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Even under emulation this leaves most of a CPU to the test, yet runs in the shortest trace. */
#define REST_FACTOR 12
#define MAX_REST_NS (50 * NS_PER_MS)

static void rest(long duration_ns)
{
	struct timespec duration = { 0, duration_ns < MAX_REST_NS ? duration_ns : MAX_REST_NS };

	syscall(SYS_nanosleep, &duration, NULL);
}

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
		long start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		twin_work();
		rest(REST_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns));
	}
}
