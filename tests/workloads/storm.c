/*
 * storm threads COUNT   that many threads are alive at once, and each calls getsid 10 times
 * storm forks COUNT     that many children, 16 at a time, each call getsid once
 * storm stacks LEVELS   sleeps once at the end of each of 2^LEVELS different stacks
 */
#include "lib/workload.h"

#include <errno.h>
#include <pthread.h>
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
		else
			branch(count);
		gate_report("{\"calls\": %ld}", calls);
	}
	return 0;
}
