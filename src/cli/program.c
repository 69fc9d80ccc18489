#include "cli/program.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/ending.h"
#include "cli/commands.h"

#define STATUS_SIGNAL_BASE 128

/* Returns only if exec fails. */
static void become(char **arguments, const struct inheritance *inheritance, bool output_to_stderr)
{
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	signal(SIGPIPE, inheritance->on_broken_pipe);
	signal(SIGXFSZ, inheritance->on_large_file);
	signal(SIGCHLD, inheritance->on_child);
	sigprocmask(SIG_SETMASK, &inheritance->blocked, NULL);
	setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
	if (output_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	execvp(arguments[0], arguments);
}

int program_start(struct program *program, char **arguments, const struct inheritance *inheritance,
		  bool output_to_stderr, struct error *err)
{
	int report[2], failure = 0;

	program->status = STATUS_TRACER_FAILED;
	if (pipe2(report, O_CLOEXEC) < 0)
		return error_from_errno(err, "cannot start %s", arguments[0]);

	cleanup_fd int reading = report[0];
	cleanup_fd int writing = report[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_from_errno(err, "cannot start %s", arguments[0]);
	if (pid == 0) {
		become(arguments, inheritance, output_to_stderr);
		failure = errno;
		_exit(write(writing, &failure, sizeof(failure)) < 0);
	}
	ending_kills(pid);
	close_at(&writing);
	if (read(reading, &failure, sizeof(failure)) <= 0) {
		program->pid = pid;
		return 0;
	}
	ending_kills(0);
	waitpid(pid, NULL, 0);
	program->status = failure == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
	return error_set(err, -failure, "cannot run %s: %s", arguments[0], strerror(failure));
}

bool program_reap(struct program *program)
{
	int status;

	if (program->pid && waitpid(program->pid, &status, WNOHANG) == program->pid) {
		ending_kills(0);
		program->pid = 0;
		program->status = WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status)
						      : WEXITSTATUS(status);
	}
	return !program->pid;
}
