/*
 * numbered [deny] NUMBER...: makes each call once, with all arguments -1. A negative number is a
 * 32-bit call. With `deny`, each round first takes on a seccomp filter that denies the first one.
 */
#include "lib/workload.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void call_i386(long number)
{
#ifdef __x86_64__
	__asm__ volatile("int $0x80"
			 : "+a"(number)
			 : "b"(-1), "c"(-1), "d"(-1), "S"(-1), "D"(-1)
			 : "r8", "r9", "r10", "r11", "memory");
#else
	require(number < 0, "int 0x80");
#endif
}

static void deny(long number)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(rules) / sizeof(rules[0]), rules };

	require(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0, "no_new_privs");
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0, "seccomp");
}

int main(int argc, char **argv)
{
	int first = argc > 2 && strcmp(argv[1], "deny") == 0 ? 2 : 1;

	while (gate_wait()) {
		if (first == 2)
			deny(strtol(argv[first], NULL, 10));
		for (int i = first; i < argc; i++) {
			long number = strtol(argv[i], NULL, 10);

			if (number < 0)
				call_i386(-number);
			else
				syscall(number, -1L, -1L, -1L, -1L, -1L, -1L);
		}
		gate_report("{\"calls\": %d}", argc - first);
	}
	return 0;
}
