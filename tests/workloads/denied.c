/*
 * denied [MS]: calls getsid, spins for MS, then calls getpgid, which seccomp denies. That call has
 * an exit but no entry, so a careless tracer pairs it with the entry of getsid.
 */
#include "lib/denial.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	long spin_ns = number_argument(argc, argv, 1, 200) * NS_PER_MS;

	deny_call(SYS_getpgid);
	while (gate_wait()) {
		long start_ns = clock_ns(CLOCK_MONOTONIC);
		long spun_ns = 0;

		getsid(0);
		while (spun_ns < spin_ns) {
			spin();
			spun_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
		}
		require(getpgid(0) < 0 && errno == EPERM, "getpgid");
		gate_report("{\"spun_ns\": %ld}", spun_ns);
	}
	return 0;
}
