/*
 * team SCALE FILE: two processes with two threads each, which all have one name and one stack.
 * In a round, thread k of 4 does k * SCALE units of work. A unit is 25 calls of getsid, 2 sleeps,
 * 50 page faults, 2 direct writes to FILE, 8 ms on a CPU and a call of one byte to its own
 * Unix socket.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/workload.h"

#define THREADS 4
#define PAGE 4096L

struct measured {
	long pid, tid, units, cpu_ns, switches;
};

static struct {
	pthread_barrier_t start, end;
	struct measured threads[THREADS];
} * shared;
static int file;

static void rest(void)
{
	usleep(10000);
}

static void compute(long cpu_ns)
{
	for (cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	     clock_ns(CLOCK_THREAD_CPUTIME_ID) < cpu_ns;)
		spin();
}

/* The kernel chooses an abstract name for a socket that is bound to none. */
static void connect_to_self(int ends[2])
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	socklen_t size = sizeof(address);
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);

	ends[0] = socket(AF_UNIX, SOCK_STREAM, 0);
	require(listener >= 0 && ends[0] >= 0, "socket");
	require(bind(listener, (void *)&address, sizeof(address.sun_family)) == 0 &&
			listen(listener, 1) == 0 &&
			getsockname(listener, (void *)&address, &size) == 0 &&
			connect(ends[0], (void *)&address, size) == 0,
		"connect");
	ends[1] = accept(listener, NULL, NULL);
	close(listener);
}

static void call_self(void)
{
	int ends[2];
	char byte = 0;

	connect_to_self(ends);
	for (int i = 0; i < 2; i++)
		require(write(ends[i], &byte, 1) == 1 && read(ends[!i], &byte, 1) == 1, "call");
	close(ends[0]);
	close(ends[1]);
}

static void do_unit(void)
{
	char *pages =
		mmap(NULL, 50 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	require(pages != MAP_FAILED, "mmap");
	for (int i = 0; i < 50; i++)
		pages[i * PAGE] = 1;
	for (int i = 0; i < 25; i++)
		getsid(0);
	for (int i = 0; i < 2; i++) {
		rest();
		require(pwrite(file, pages, PAGE, 0) == PAGE, "pwrite");
	}
	call_self();
	compute(8 * NS_PER_MS);
	munmap(pages, 50 * PAGE);
}

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

static void *work(void *argument)
{
	struct measured *own = argument;

	prctl(PR_SET_NAME, "worker");
	own->pid = getpid();
	own->tid = gettid();
	for (pthread_barrier_wait(&shared->end);; pthread_barrier_wait(&shared->end)) {
		pthread_barrier_wait(&shared->start);
		own->cpu_ns = -clock_ns(CLOCK_THREAD_CPUTIME_ID);
		own->switches = -switches();
		for (long i = 0; i < own->units; i++)
			do_unit();
		own->switches += switches();
		own->cpu_ns += clock_ns(CLOCK_THREAD_CPUTIME_ID);
	}
	return NULL;
}

static void report(void)
{
	char text[1024], *end = text;

	for (struct measured *own = shared->threads; own < shared->threads + THREADS; own++)
		end += sprintf(
			end,
			",{\"pid\": %ld, \"tid\": %ld, \"units\": %ld, \"cpu_ns\": %ld, \"switches\": %ld}",
			own->pid, own->tid, own->units, own->cpu_ns, own->switches);
	gate_report("[%s]", text + 1);
}

int main(int argc, char **argv)
{
	pthread_barrierattr_t across_processes;
	pthread_t thread;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	file = open(argv[argc - 1], O_WRONLY | O_DIRECT);
	require(shared != MAP_FAILED && file >= 0, "start");
	pthread_barrierattr_init(&across_processes);
	pthread_barrierattr_setpshared(&across_processes, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->start, &across_processes, THREADS + 1);
	pthread_barrier_init(&shared->end, &across_processes, THREADS + 1);

	bool is_child = fork() == 0;

	for (int k = 2 * is_child; k < 2 * is_child + 2; k++) {
		shared->threads[k].units = (k + 1) * number_argument(argc, argv, 1, 1);
		require(pthread_create(&thread, NULL, work, &shared->threads[k]) == 0, "thread");
	}
	if (is_child)
		pause();
	for (pthread_barrier_wait(&shared->end); gate_wait(); report()) {
		pthread_barrier_wait(&shared->start);
		pthread_barrier_wait(&shared->end);
	}
	return 0;
}
