/*
 * bpf-runner [MS]: spends MS of CPU time in a BPF program named busy_filter, under the comm
 * "named". Then as long in a seccomp filter, which has no symbol, under the comm "nameless".
 */
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/workload.h"

#define LENGTH 4000

static int load_program(void)
{
	static struct bpf_insn code[LENGTH] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1 } };
	union bpf_attr load = { .prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
				.insns = (unsigned long)code,
				.insn_cnt = LENGTH,
				.license = (unsigned long)"",
				.prog_name = "busy_filter" };

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 7 };
	code[LENGTH - 1].code = BPF_JMP | BPF_EXIT;

	int fd = syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));

	require(fd >= 0, "loading BPF");
	return fd;
}

static void run_program(int fd)
{
	char packet[64] = "";
	union bpf_attr run = { .test = { .prog_fd = fd,
					 .data_in = (unsigned long)packet,
					 .data_size_in = sizeof(packet),
					 .repeat = 100 } };

	require(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)) == 0, "running BPF");
}

static void add_seccomp_filter(void)
{
	static struct sock_filter code[LENGTH] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0) };

	for (int i = 1; i < LENGTH - 1; i++)
		code[i] = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 7);
	code[LENGTH - 1] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	require(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ LENGTH, code }) ==
			0,
		"seccomp");
}

int main(int argc, char **argv)
{
	long duration_ns = number_argument(argc, argv, 1, 100) * NS_PER_MS;

	while (gate_wait()) {
		int fd = load_program();
		long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + duration_ns;

		prctl(PR_SET_NAME, "named");
		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
			run_program(fd);
		add_seccomp_filter();
		prctl(PR_SET_NAME, "nameless");
		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns + duration_ns)
			;
		gate_report("{}");
	}
	return 0;
}
