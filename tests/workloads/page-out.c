/* page-out PID PATTERN: drops the pages of each mapping that matches, as reclaim would. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "lib/workload.h"

int main(int argc, char **argv)
{
	long pid = number_argument(argc, argv, 1, 0), process = syscall(SYS_pidfd_open, pid, 0);
	char line[4096];
	int matches = 0;

	snprintf(line, sizeof(line), "/proc/%ld/maps", pid);

	FILE *maps = fopen(line, "r");

	require(argc == 3 && maps && process >= 0, "process");
	while (fgets(line, sizeof(line), maps)) {
		if (fnmatch(argv[2], line, 0))
			continue;

		char *rest;
		unsigned long start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);
		struct iovec range = { (void *)start, end - start };

		require(syscall(SYS_process_madvise, process, &range, 1, MADV_PAGEOUT, 0) >= 0,
			"process_madvise");
		matches++;
	}
	fclose(maps);
	return !matches;
}
