/* Lets a test decide when a workload works, so that no test has to guess with a sleep. */
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int directory = -1;
static int fifo = -1;

static int create(const char *name)
{
	int fd = openat(directory, name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	require(fd >= 0, name);
	return fd;
}

static void gate_open(const char *path)
{
	directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	require(directory >= 0, path);

	/* As a writer too, so that reading blocks between the test's writes. */
	fifo = openat(directory, "gate", O_RDWR | O_CLOEXEC);
	require(fifo >= 0, "gate");
	close(create("ready"));
}

bool gate_wait(void)
{
	static int rounds;
	const char *path = getenv("GATE");
	char order = 0;

	if (!path || !*path)
		return rounds++ == 0;

	if (fifo < 0)
		gate_open(path);
	while (read(fifo, &order, 1) != 1)
		require(errno == EINTR, "gate");
	return order == 'g';
}

void gate_report(const char *format, ...)
{
	int fd = directory < 0 ? STDOUT_FILENO : create("report.new");
	va_list arguments;

	va_start(arguments, format);
	require(vdprintf(fd, format, arguments) >= 0 && dprintf(fd, "\n") == 1, "report");
	va_end(arguments);

	if (directory < 0)
		return;
	close(fd);
	require(renameat(directory, "report.new", directory, "report") == 0, "report");
}
