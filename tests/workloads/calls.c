/*
 * calls [COUNT [THREADS [CHILDREN]]]: the main thread, and each new thread and child, calls getsid
 * COUNT times. No shell, runtime or libc makes that call on its own.
 */
#include "lib/workload.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_THREADS 64

static long count;

static void *make_calls(void *unused)
{
	for (long i = 0; i < count; i++)
		getsid(0);
	return unused;
}

static void start_child(void)
{
	pid_t child = fork();

	require(child >= 0, "fork");
	if (child == 0) {
		make_calls(NULL);
		_exit(0);
	}
}

static void run_round(long threads, long children)
{
	pthread_t thread[MAX_THREADS];

	for (long i = 0; i < children; i++)
		start_child();
	for (long i = 0; i < threads; i++) {
		errno = pthread_create(&thread[i], NULL, make_calls, NULL);
		require(errno == 0, "pthread_create");
	}

	make_calls(NULL);

	for (long i = 0; i < threads; i++)
		pthread_join(thread[i], NULL);
	for (long i = 0; i < children; i++)
		require(wait(NULL) > 0, "wait");
}

int main(int argc, char **argv)
{
	long threads = number_argument(argc, argv, 2, 0);
	long children = number_argument(argc, argv, 3, 0);

	count = number_argument(argc, argv, 1, 1000);
	errno = E2BIG;
	require(threads <= MAX_THREADS, "threads");

	while (gate_wait()) {
		run_round(threads, children);
		gate_report("{\"calls\": %ld}", count * (1 + threads + children));
	}
	return 0;
}
