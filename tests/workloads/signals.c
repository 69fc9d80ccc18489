/*
 * signals [COUNT]: handles COUNT signals. Each ends a sigsuspend, so rt_sigreturn restores -EINTR
 * to the return register, which a tracer must not take for its error.
 */
#include "lib/workload.h"

#include <signal.h>
#include <unistd.h>

static volatile sig_atomic_t handled;

static void handle(int signal)
{
	(void)signal;
	handled++;
}

int main(int argc, char **argv)
{
	struct sigaction action = { .sa_handler = handle };
	long count = number_argument(argc, argv, 1, 100);
	sigset_t blocked, unblocked;

	sigemptyset(&unblocked);
	sigemptyset(&blocked);
	sigaddset(&blocked, SIGUSR1);
	require(sigprocmask(SIG_BLOCK, &blocked, NULL) == 0, "sigprocmask");
	require(sigaction(SIGUSR1, &action, NULL) == 0, "sigaction");

	while (gate_wait()) {
		handled = 0;
		for (long i = 0; i < count; i++) {
			require(kill(getpid(), SIGUSR1) == 0, "kill");
			sigsuspend(&unblocked);
		}
		gate_report("{\"handled\": %d}", handled);
	}
	return 0;
}
