/* cpu-split [MS]: uses MS of CPU time, three quarters below heavy() and one below light(). */
#include "lib/workload.h"

#include <stdio.h>
#include <stdlib.h>

/* Longer than a sampling period, yet short enough that a change of load hits both sides alike. */
#define LIGHT_TURN_NS (10 * NS_PER_MS)

static long cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

/* Grows while the thread neither runs nor waits for a CPU: here, while a hypervisor has it. */
static long absent_ns(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "re");
	char delay_ns[32] = "0";

	if (file) {
		require(fscanf(file, "%*s %31s", delay_ns) == 1, "schedstat");
		fclose(file);
	}
	return clock_ns(CLOCK_MONOTONIC) - cpu_ns() - strtol(delay_ns, NULL, 10);
}

static long burn(long duration_ns)
{
	long start_ns = cpu_ns();
	long used_ns = 0;

	while (used_ns < duration_ns) {
		spin();
		used_ns = cpu_ns() - start_ns;
	}
	return used_ns;
}

static long heavy(long duration_ns)
{
	return burn(duration_ns);
}

static long light(long duration_ns)
{
	return burn(duration_ns);
}

int main(int argc, char **argv)
{
	long total_ns = number_argument(argc, argv, 1, 1000) * NS_PER_MS;

	while (gate_wait()) {
		long heavy_ns = 0;
		long light_ns = 0;
		long was_absent_ns = absent_ns();

		/* Each turn makes up for the overshoot of the one before. */
		for (long goal_ns = LIGHT_TURN_NS; 4 * goal_ns <= total_ns;
		     goal_ns += LIGHT_TURN_NS) {
			heavy_ns += heavy(3 * goal_ns - heavy_ns);
			light_ns += light(goal_ns - light_ns);
		}
		gate_report(
			"{\"cpu_ns\": %ld, \"heavy_ns\": %ld, \"light_ns\": %ld, \"stolen_ns\": %ld}",
			heavy_ns + light_ns, heavy_ns, light_ns, absent_ns() - was_absent_ns);
	}
	return 0;
}
