/*
 * relay_worker FOLDER COUNT: starts a process in each of the cgroups FOLDER/1 to FOLDER/COUNT. For
 * each line of its input they take turns, each making a few getppid calls, and it prints how many
 * there were in all and the nanoseconds of one turn in the fastest lap.
 */
#include <err.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define LAPS 10
#define CALLS_PER_TURN 10

static void enter(const char *folder, long index, pid_t pid)
{
	char path[4096];

	snprintf(path, sizeof(path), "%s/%ld/cgroup.procs", folder, index);

	FILE *file = fopen(path, "w");

	if (!file || fprintf(file, "%d", pid) < 0 || fclose(file) != 0)
		err(1, "%s", path);
}

static void take_turns(sem_t *own)
{
	while (sem_wait(own) == 0) {
		for (int call = 0; call < CALLS_PER_TURN; call++)
			getppid();
		sem_post(own + 1);
	}
	_exit(1);
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	sem_t *turns = mmap(NULL, (count + 1) * sizeof(*turns), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (count < 1 || turns == MAP_FAILED)
		errx(2, "usage: relay_worker FOLDER COUNT");
	for (long i = 0; i <= count; i++)
		sem_init(&turns[i], 1, 0);
	for (long i = 0; i < count; i++) {
		pid_t pid = fork();

		if (pid < 0)
			err(1, "fork");
		if (pid == 0)
			take_turns(&turns[i]);
		enter(argv[1], i + 1, pid);
	}
	setlinebuf(stdout);
	while (getchar() == '\n') {
		int64_t fastest_ns = INT64_MAX;

		for (int lap = 0; lap < LAPS; lap++) {
			int64_t start_ns = monotonic_ns();

			sem_post(&turns[0]);
			sem_wait(&turns[count]);

			int64_t lap_ns = monotonic_ns() - start_ns;

			fastest_ns = lap_ns < fastest_ns ? lap_ns : fastest_ns;
		}
		printf("%ld %lld\n", count * LAPS * CALLS_PER_TURN,
		       (long long)(fastest_ns / count));
	}
	return 0;
}
