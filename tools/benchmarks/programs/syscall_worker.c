/*
 * Makes system calls on request. It first prints the numbers of getppid and getsid, then answers
 * each line of its input with one line:
 *
 *   time   makes timed getppid calls; prints how many, and the nanoseconds that one took
 *   tick   calls getsid once a millisecond until `stop`; prints when it began, in microseconds
 *          since the epoch
 *   stop   prints the number of ticks
 *   filter takes on a seccomp filter that allows every call
 *
 * The ticks that a tracer did not count tell how long it took to start.
 */
#include <err.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BATCHES 200
#define CALLS_PER_BATCH 500
#define NS_PER_SECOND 1000000000LL
#define TICK_NS 1000000
#define PAUSE_US 2000

static int64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

/* Reports the fastest batch: interrupts and other tasks can only add to it. */
static void time_calls(void)
{
	int64_t fastest_ns = INT64_MAX;

	for (int batch = 0; batch < BATCHES; batch++) {
		int64_t start_ns = now_ns(CLOCK_MONOTONIC), duration_ns;

		for (int call = 0; call < CALLS_PER_BATCH; call++)
			getppid();
		duration_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
		if (duration_ns < fastest_ns)
			fastest_ns = duration_ns;

		/* A tracer that sends every call to user space would lose most without a pause. */
		usleep(PAUSE_US);
	}
	printf("%d %.1f\n", BATCHES * CALLS_PER_BATCH, (double)fastest_ns / CALLS_PER_BATCH);
}

static long tick_until_input(void)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	int64_t start_ns = now_ns(CLOCK_MONOTONIC);
	long ticks = 0;

	printf("%lld\n", (long long)now_ns(CLOCK_REALTIME) / 1000);
	do {
		/* Catch up after a late wake-up, so that the count stays a clock. */
		for (; ticks * TICK_NS <= now_ns(CLOCK_MONOTONIC) - start_ns; ticks++)
			getsid(0);
	} while (poll(&input, 1, TICK_NS / 1000000) == 0);
	return ticks;
}

static void take_filter(void)
{
	struct sock_fprog program = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K,
								       SECCOMP_RET_ALLOW) };

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) < 0)
		err(1, "seccomp");
	puts("done");
}

int main(void)
{
	char request[16];
	long ticks = 0;

	setlinebuf(stdout);
	printf("%d %d\n", SYS_getppid, SYS_getsid);
	while (scanf("%15s", request) == 1) {
		if (strcmp(request, "time") == 0)
			time_calls();
		else if (strcmp(request, "tick") == 0)
			ticks = tick_until_input();
		else if (strcmp(request, "stop") == 0)
			printf("%ld\n", ticks);
		else if (strcmp(request, "filter") == 0)
			take_filter();
		else
			errx(2, "unknown request '%s'; say time, tick, stop or filter", request);
	}
	return 0;
}
