/*
 * storm threads COUNT   that many threads are alive at once, and each calls getsid 10 times
 * storm forks COUNT     that many children, 16 at a time, each call getsid once
 * storm burst COUNT     that many threads, one after the other, each call getsid once; the next
 *                       round calls getppid 1,000 times
 * storm reuse COUNT     that many threads, and then that many children, all get the id 100 and call
 *                       getsid once; it needs CAP_SYS_ADMIN and a writable /proc/sys
 * storm stacks LEVELS   sleeps once at the end of each of 2^LEVELS different stacks
 */
#include "lib/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALLS_OF_A_THREAD 10
#define CHILDREN_AT_ONCE 16

static pthread_barrier_t all_alive;

static void *be_thread(void *unused)
{
	for (int i = 0; i < CALLS_OF_A_THREAD; i++)
		getsid(0);
	pthread_barrier_wait(&all_alive);
	return unused;
}

static long make_threads(long count)
{
	pthread_t *threads = calloc(count, sizeof(*threads));
	pthread_attr_t small;

	require(threads, "calloc");
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 32768);
	pthread_barrier_init(&all_alive, NULL, count + 1);
	for (long i = 0; i < count; i++) {
		errno = pthread_create(&threads[i], &small, be_thread, NULL);
		require(errno == 0, "pthread_create");
	}
	/* So that the tracer's walks over all threads meet them. */
	sleep(2);
	pthread_barrier_wait(&all_alive);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	free(threads);
	return count * CALLS_OF_A_THREAD;
}

static long make_children(long count)
{
	for (long i = 0; i < count; i++) {
		pid_t child = fork();

		require(child >= 0, "fork");
		if (!child)
			_exit(getsid(0) < 0);
		if (i >= CHILDREN_AT_ONCE)
			wait(NULL);
	}
	while (wait(NULL) > 0)
		;
	return count;
}

static void *call_once(void *unused)
{
	getsid(0);
	return unused;
}

static void run_one_thread(void)
{
	pthread_t thread;

	errno = pthread_create(&thread, NULL, call_once, NULL);
	require(errno == 0, "pthread_create");
	pthread_join(thread, NULL);
}

static long burst_then_calls(long count)
{
	static bool is_over;

	for (long i = 0; i < (is_over ? 1000 : count); i++)
		is_over ? (void)getppid() : run_one_thread();
	is_over = true;
	return count;
}

static void give_next_id_100(void)
{
	int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);

	/* A thread is joined a moment before its id is free. */
	while (kill(100, 0) == 0)
		usleep(100);
	usleep(2000);
	require(write(fd, "99", 2) == 2, "ns_last_pid");
	close(fd);
}

static long reuse_ids(long count)
{
	for (long i = 0; i < count; i++) {
		give_next_id_100();
		run_one_thread();
	}
	for (long i = 0; i < count; i++) {
		give_next_id_100();
		make_children(1);
	}
	return 2 * count;
}

static long sleeps_so_far(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static void branch(long levels);

static void left(long levels)
{
	branch(levels);
}

static void right(long levels)
{
	branch(levels);
}

static void branch(long levels)
{
	if (!levels) {
		/* On a busy machine a short sleep can be over before the thread has left its CPU.
		 */
		for (long before = sleeps_so_far(); sleeps_so_far() == before;)
			usleep(200);
		return;
	}
	left(levels - 1);
	right(levels - 1);
}

int main(int argc, char **argv)
{
	long count = number_argument(argc, argv, 2, 0), calls = 0;

	while (count && gate_wait()) {
		if (strcmp(argv[1], "threads") == 0)
			calls = make_threads(count);
		else if (strcmp(argv[1], "forks") == 0)
			calls = make_children(count);
		else if (strcmp(argv[1], "burst") == 0)
			calls = burst_then_calls(count);
		else if (strcmp(argv[1], "reuse") == 0)
			calls = reuse_ids(count);
		else
			branch(count);
		gate_report("{\"calls\": %ld}", calls);
	}
	return 0;
}
