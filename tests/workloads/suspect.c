/* suspect KIND NUMBER [FILE]: one of the usual suspects, until the test ends. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/workload.h"

#define MIB (1L << 20)
#define BURSTERS 16
#define BURST_EVERY_NS (500 * NS_PER_MS)
#define CHATTERS 4

static long number;
static const char *path;

static void burn(long cpu_ns)
{
	for (long until = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns;
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < until;)
		spin();
}

/* Together they use 0.3 CPU. NUMBER is the milliseconds from one's turn to the next one's. */
static void bursts(void)
{
	long index = 0;

	while (index < BURSTERS - 1 && fork() == 0)
		index++;
	for (;;) {
		long next_ns = (clock_ns(CLOCK_MONOTONIC) / BURST_EVERY_NS + 1) * BURST_EVERY_NS +
			       index * number * NS_PER_MS;

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next_ns / (1000 * NS_PER_MS),
						    next_ns % (1000 * NS_PER_MS) },
				NULL);
		burn(BURST_EVERY_NS * 3 / 10 / BURSTERS);
	}
}

static void *log_order(void *unused)
{
	for (;;) {
		printf("%4000s\n", "an order");
		fflush(stdout);
		usleep(5000);
	}
	return unused;
}

/* FILE is a FIFO. */
static void chatter(void)
{
	require(dup2(open(path, O_RDWR), STDOUT_FILENO) >= 0, "dup2");
	for (int i = 1; i < CHATTERS; i++)
		pthread_create(&(pthread_t){ 0 }, NULL, log_order, NULL);
	log_order(NULL);
}

/* NUMBER is the milliseconds that it takes for a line. */
static void collect(void)
{
	char line[4096];

	for (int fd = open(path, O_RDWR); read(fd, line, sizeof(line)) > 0;)
		usleep(number * 1000);
}

static void close_inherited(void)
{
	for (long fd = sysconf(_SC_OPEN_MAX); fd > STDERR_FILENO; fd--)
		close(fd);
}

/* NUMBER is RLIMIT_NOFILE. */
static void spawn(void)
{
	require(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ number, number }) == 0, "setrlimit");
	for (;;) {
		if (fork() == 0) {
			close_inherited();
			_exit(0);
		}
		wait(NULL);
		usleep(10000);
	}
}

/* NUMBER is the size of FILE, in MiB. */
static void reread(void)
{
	static char block[MIB];
	int fd = open(path, O_RDONLY);

	for (;;) {
		for (long at = 0; at < number; at++)
			require(pread(fd, block, MIB, at * MIB) == MIB, "pread");
		usleep(50000);
	}
}

static void touch(long size)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memset(memory, 1, size);
}

/* NUMBER is in MiB, for this and the next. */
static void grow(void)
{
	touch(number * MIB);
	pause();
}

static void grow_children(void)
{
	for (;;) {
		if (fork() == 0) {
			prctl(PR_SET_NAME, "importer");
			touch(number * MIB);
			sleep(1000);
		}
		wait(NULL);
	}
}

/* NUMBER is the milliseconds between two readings. */
static void stamp_events(void)
{
	for (;;) {
		clock_ns(CLOCK_MONOTONIC);
		if (number)
			usleep(number * 1000);
	}
}

static void *run(void *work)
{
	((void (*)(void))work)();
	return NULL;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*work)(void);
	} kinds[] = { { "bursts", bursts },
		      { "chatter", chatter },
		      { "collect", collect },
		      { "spawn", spawn },
		      { "reread", reread },
		      { "grow", grow },
		      { "grow-children", grow_children },
		      { "clock", stamp_events } };
	size_t kind = 0;

	while (argc > 2 && kind < sizeof(kinds) / sizeof(*kinds) &&
	       strcmp(kinds[kind].name, argv[1]) != 0)
		kind++;
	require(argc > 2 && kind < sizeof(kinds) / sizeof(*kinds),
		"usage: suspect KIND NUMBER [FILE]");
	number = number_argument(argc, argv, 2, 0);
	path = argv[3];
	if (!gate_wait())
		return 0;
	gate_report("{}");
	pthread_create(&(pthread_t){ 0 }, NULL, run, kinds[kind].work);
	gate_wait();
	return 0;
}
