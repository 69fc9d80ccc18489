/*
 * visitor SOCKET MODE [ARGS]: a client of `ctbpf serve` that shares no code with it. REQUEST is the
 * keys of a request besides the challenge. All that the server sends after its greeting is printed.
 *   ask MS REQUEST    traces for MS, while it keeps busy
 *   deaf REQUEST      asks, then neither reads nor speaks
 *   say BYTES         sends just that
 *   crowd COUNT       opens that many connections, and says nothing
 *   orphan REQUEST    prints its pid and exits; a child then asks on its connection
 *   impostor PID      leaves a child that has this pid
 */
#include "lib/workload.h"

#include <linux/sched.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static int connect_to(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	require(connect(fd, (void *)&address, sizeof(address)) == 0, "connect");
	return fd;
}

static void ask(int fd, const char *request)
{
	char greeting[256] = "", challenge[64];

	require(read(fd, greeting, sizeof(greeting) - 1) > 0, "greeting");
	require(sscanf(strstr(greeting, "\"challenge\"") ?: "", "\"challenge\":\"%63[^\"]",
		       challenge) == 1,
		"challenge");
	dprintf(fd, "{\"challenge\": \"%s\", %s}\n", challenge, request);
}

/* Returns false at the end. */
static bool print_some(int fd, int timeout_ms)
{
	char bytes[65536];

	if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, timeout_ms) <= 0)
		return true;

	ssize_t size = read(fd, bytes, sizeof(bytes));

	return size > 0 && write(STDOUT_FILENO, bytes, size) == size;
}

static void finish(int fd, long duration_ms)
{
	bool is_open = print_some(fd, -1);

	for (long end_ns = clock_ns(CLOCK_MONOTONIC) + duration_ms * NS_PER_MS;
	     is_open && clock_ns(CLOCK_MONOTONIC) < end_ns;)
		is_open = print_some(fd, 1);
	send(fd, "e", 1, 0);
	while (print_some(fd, -1))
		;
}

static void crowd(const char *path, long count)
{
	struct rlimit files;

	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	while (count--)
		connect_to(path);
	puts("connected");
	fflush(stdout);
	pause();
}

static void leave_impostor(pid_t pid)
{
	struct clone_args arguments = { .exit_signal = SIGCHLD,
					.set_tid = (unsigned long)&pid,
					.set_tid_size = 1 };
	long child = syscall(SYS_clone3, &arguments, sizeof(arguments));

	require(child >= 0, "clone3");
	if (!child)
		pause();
}

int main(int argc, char **argv)
{
	require(argc >= 4, "usage");
	signal(SIGPIPE, SIG_IGN);

	const char *mode = argv[2], *last = argv[argc - 1];

	if (strcmp(mode, "crowd") == 0)
		crowd(argv[1], atol(last));
	if (strcmp(mode, "impostor") == 0) {
		leave_impostor(atoi(last));
		return 0;
	}

	int fd = connect_to(argv[1]);

	if (strcmp(mode, "orphan") == 0 && fork())
		return fprintf(stderr, "%d\n", getpid()) < 0;
	if (strcmp(mode, "say") == 0) {
		print_some(fd, -1);
		dprintf(fd, "%s\n", last);
	} else {
		ask(fd, last);
	}
	if (strcmp(mode, "deaf") == 0)
		pause();
	finish(fd, strcmp(mode, "ask") == 0 ? atol(argv[3]) : 0);
	return 0;
}
