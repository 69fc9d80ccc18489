/*
 * counted [FAULTS [SLEEPS [MOVES [MS]]]]: touches FAULTS new pages, sleeps SLEEPS times, changes
 * CPU MOVES times if it may, and spins for MS of CPU time. It reports what the kernel's own
 * counters for this thread, the ones that `perf stat` reads, saw meanwhile.
 */
#include "lib/workload.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

static int open_counter(int event)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE, .config = event };
	int fd = syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0);

	require(fd >= 0, "perf_event_open");
	return fd;
}

static long close_counter(int fd)
{
	long value;

	require(read(fd, &value, sizeof(value)) == sizeof(value), "read");
	close(fd);
	return value;
}

static void touch_pages(long count)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(memory != MAP_FAILED, "mmap");
	for (long i = 0; i < count; i++) {
		*memory = 1;
		require(madvise(memory, page, MADV_DONTNEED) == 0, "madvise");
	}
	munmap(memory, page);
}

/* It stays on the last one, so that the scheduler adds no move of its own. */
static void change_cpu(const cpu_set_t *allowed, long count)
{
	for (long i = 0; i < count; i++) {
		int cpu = sched_getcpu();
		cpu_set_t next;

		do
			cpu = (cpu + 1) % CPU_SETSIZE;
		while (!CPU_ISSET(cpu, allowed));
		CPU_ZERO(&next);
		CPU_SET(cpu, &next);
		require(sched_setaffinity(0, sizeof(next), &next) == 0, "sched_setaffinity");
	}
}

static void use_cpu(long duration_ns)
{
	long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		spin();
}

int main(int argc, char **argv)
{
	cpu_set_t allowed;

	require(sched_getaffinity(0, sizeof(allowed), &allowed) == 0, "sched_getaffinity");
	while (gate_wait()) {
		int clock = open_counter(PERF_COUNT_SW_TASK_CLOCK);
		int switches = open_counter(PERF_COUNT_SW_CONTEXT_SWITCHES);
		int migrations = open_counter(PERF_COUNT_SW_CPU_MIGRATIONS);
		int faults = open_counter(PERF_COUNT_SW_PAGE_FAULTS);

		touch_pages(number_argument(argc, argv, 1, 5000));
		for (long i = number_argument(argc, argv, 2, 0); i > 0; i--)
			usleep(200);
		change_cpu(&allowed, number_argument(argc, argv, 3, 0));
		use_cpu(number_argument(argc, argv, 4, 0) * NS_PER_MS);
		gate_report(
			"{\"task-clock\": %ld, \"context-switches\": %ld, \"cpu-migrations\": %ld, \"page-faults\": %ld}",
			close_counter(clock), close_counter(switches), close_counter(migrations),
			close_counter(faults));
	}
	return 0;
}
