/*
 * interrupted [FAILED [RESTARTED]]: a handler interrupts a blocked readv, FAILED times so that the
 * program sees EINTR, and RESTARTED times with SA_RESTART, so that it sees success.
 */
#include "lib/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

static int channel[2];
static pthread_t reader;

static void feed_reader(int signal)
{
	(void)signal;
	if (write(channel[1], "x", 1) != 1)
		_exit(EXIT_FAILURE);
}

static bool reader_is_blocked(void)
{
	/* /proc/self describes the main thread, which is the reader. */
	int fd = open("/proc/self/syscall", O_RDONLY | O_CLOEXEC);
	char text[32] = "";

	require(fd >= 0 && read(fd, text, sizeof(text) - 1) > 0, "/proc/self/syscall");
	close(fd);
	return strtol(text, NULL, 10) == SYS_readv;
}

static void *interrupt_reader(void *unused)
{
	while (!reader_is_blocked())
		sched_yield();
	pthread_kill(reader, SIGUSR1);
	return unused;
}

/* Returns whether the program saw EINTR. */
static bool read_interrupted(int flags)
{
	struct sigaction action = { .sa_handler = feed_reader, .sa_flags = flags };
	char byte;
	struct iovec vector = { &byte, 1 };
	pthread_t thread;
	bool failed;

	require(sigaction(SIGUSR1, &action, NULL) == 0, "sigaction");
	errno = pthread_create(&thread, NULL, interrupt_reader, NULL);
	require(errno == 0, "pthread_create");

	failed = readv(channel[0], &vector, 1) < 0;
	if (failed)
		require(errno == EINTR && read(channel[0], &byte, 1) == 1, "readv");
	pthread_join(thread, NULL);
	return failed;
}

int main(int argc, char **argv)
{
	long failed = number_argument(argc, argv, 1, 1);
	long restarted = number_argument(argc, argv, 2, 1);

	reader = pthread_self();
	require(pipe(channel) == 0, "pipe");

	while (gate_wait()) {
		long seen = 0;

		for (long i = 0; i < failed + restarted; i++)
			seen += read_interrupted(i < failed ? 0 : SA_RESTART);
		gate_report("{\"eintr\": %ld}", seen);
	}
	return 0;
}
