/* zeroes [MS]: reads /dev/zero for MS of CPU time, nearly all of it in the kernel. */
#include "lib/workload.h"

#include <fcntl.h>
#include <unistd.h>

static void read_zeroes(int fd)
{
	static char buffer[4 << 20];

	require(read(fd, buffer, sizeof(buffer)) > 0, "read");
}

int main(int argc, char **argv)
{
	long total_ns = number_argument(argc, argv, 1, 1000) * NS_PER_MS;
	int fd = open("/dev/zero", O_RDONLY | O_CLOEXEC);

	require(fd >= 0, "/dev/zero");
	while (gate_wait()) {
		long start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
		long used_ns = 0;

		while (used_ns < total_ns) {
			read_zeroes(fd);
			used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
		}
		gate_report("{\"cpu_ns\": %ld}", used_ns);
	}
	return 0;
}
