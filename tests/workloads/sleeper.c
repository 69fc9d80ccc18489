/* sleeper [MS [COUNT]]: calls nanosleep COUNT times and times each. SIGUSR1 cuts a sleep short. */
#include "lib/workload.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_SLEEPS 1000

static void wake(int signal)
{
	(void)signal;
}

static long timed_sleep_ns(long duration_ms)
{
	struct timespec duration = { duration_ms / 1000, duration_ms % 1000 * NS_PER_MS };
	long start_ns = clock_ns(CLOCK_MONOTONIC);

	/* libc would choose clock_nanosleep. */
	syscall(SYS_nanosleep, &duration, NULL);
	return clock_ns(CLOCK_MONOTONIC) - start_ns;
}

static int compare(const void *left, const void *right)
{
	long a = *(const long *)left;
	long b = *(const long *)right;

	return (a > b) - (a < b);
}

int main(int argc, char **argv)
{
	static long slept_ns[MAX_SLEEPS];
	struct sigaction action = { .sa_handler = wake };
	long duration_ms = number_argument(argc, argv, 1, 20);
	long count = number_argument(argc, argv, 2, 1);

	errno = ERANGE;
	require(count > 0 && count <= MAX_SLEEPS, "count");
	require(sigaction(SIGUSR1, &action, NULL) == 0, "sigaction");

	while (gate_wait()) {
		long total_ns = 0;

		for (long i = 0; i < count; i++) {
			slept_ns[i] = timed_sleep_ns(duration_ms);
			total_ns += slept_ns[i];
		}
		qsort(slept_ns, count, sizeof(slept_ns[0]), compare);
		gate_report("{\"median_ns\": %ld, \"max_ns\": %ld, \"total_ns\": %ld}",
			    slept_ns[count / 2], slept_ns[count - 1], total_ns);
	}
	return 0;
}
