/* stages: uses 50 ms of CPU time in first_stage(), and in every later round in later_stage(). */
#include "lib/workload.h"

#define STAGE_NS (50 * NS_PER_MS)

/* The loop is in each of them, so that the second round runs at addresses of its own. */
static inline __attribute__((always_inline)) void count_for(long duration_ns)
{
	long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		for (volatile int i = 0; i < 100000; i++)
			;
}

static void first_stage(void)
{
	count_for(STAGE_NS);
}

static void later_stage(void)
{
	count_for(STAGE_NS);
}

int main(void)
{
	for (int round = 0; gate_wait(); round++) {
		(round ? later_stage : first_stage)();
		gate_report("{}");
	}
	return 0;
}
