/*
 * denied [MS]: calls getsid, spins for MS, then calls getpgid, which seccomp denies. That call has
 * an exit but no entry, so a careless tracer pairs it with the entry of getsid.
 */
#include "lib/workload.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void deny_getpgid(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_getpgid, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(rules[0]), rules };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0, "seccomp");
}

int main(int argc, char **argv)
{
	long spin_ns = number_argument(argc, argv, 1, 200) * NS_PER_MS;

	deny_getpgid();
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
