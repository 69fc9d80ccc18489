/* Arguments, failure and time. */
#include "workload.h"

#include <err.h>
#include <stdlib.h>

void require(bool ok, const char *what)
{
	if (!ok)
		err(EXIT_FAILURE, "%s", what);
}

long number_argument(int argc, char **argv, int index, long fallback)
{
	char *end;
	long number;

	if (index >= argc)
		return fallback;
	number = strtol(argv[index], &end, 10);
	if (end == argv[index] || *end || number < 0)
		errx(EXIT_FAILURE, "not a count: %s", argv[index]);
	return number;
}

long clock_ns(clockid_t clock)
{
	struct timespec now;

	require(clock_gettime(clock, &now) == 0, "clock_gettime");
	return now.tv_sec * 1000 * NS_PER_MS + now.tv_nsec;
}

void spin(void)
{
	for (volatile int i = 0; i < 100000; i++)
		;
}
