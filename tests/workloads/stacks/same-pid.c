/* Runs the two programs that it is given in turn for 30 ms, 10 times each, all under one pid. */
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../lib/workload.h"

/* Nothing else on the machine can take a pid between its uses, except by going round them all. */
static pid_t run(const char *program, pid_t wanted)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = wanted ? (uintptr_t)&wanted : 0,
					.set_tid_size = wanted != 0 };
	pid_t pid = syscall(SYS_clone3, &arguments, sizeof(arguments));

	require(pid >= 0, "clone3");
	if (pid == 0)
		_exit(execl(program, program, "30", NULL));
	require(waitpid(pid, NULL, 0) == pid, "waitpid");
	return pid;
}

int main(int argc, char **argv)
{
	pid_t pid = 0;

	require(argc == 3, "two programs");
	while (gate_wait()) {
		for (int i = 0; i < 20; i++)
			pid = run(argv[1 + i % 2], pid);
		gate_report("{}");
	}
	return 0;
}
