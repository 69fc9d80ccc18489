/*
 * failing: of 60 calls of chdir, 30 succeed, 20 fail with ENOENT and 10 with ENOTDIR. 40 calls of
 * getsid succeed, and 5 of a number that no kernel has fail with ENOSYS.
 */
#include "lib/workload.h"

#include <errno.h>
#include <unistd.h>

#define UNASSIGNED_CALL 1000

static void change_directory(const char *path, int count, int expected_errno)
{
	for (int i = 0; i < count; i++)
		require((chdir(path) ? errno : 0) == expected_errno, path);
}

int main(void)
{
	while (gate_wait()) {
		change_directory("/", 30, 0);
		change_directory("/proc/absent", 20, ENOENT);
		change_directory("/dev/null", 10, ENOTDIR);
		for (int i = 0; i < 40; i++)
			getsid(0);
		for (int i = 0; i < 5; i++)
			require(syscall(UNASSIGNED_CALL) < 0 && errno == ENOSYS, "unassigned call");
		gate_report("{}");
	}
	return 0;
}
