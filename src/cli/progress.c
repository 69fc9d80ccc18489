#include "cli/progress.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"

#define FIRST_DELAY_NS (500 * NS_PER_MS)
#define DELAY_NS (100 * NS_PER_MS)

static uint64_t due_ns;
static int shown_length;

void progress_show(const char *format, ...)
{
	char line[72];
	va_list arguments;

	due_ns = due_ns ?: monotonic_ns() + FIRST_DELAY_NS;
	if (monotonic_ns() < due_ns)
		return;
	due_ns = monotonic_ns() + DELAY_NS;
	/* A job in the background must not write over the prompt. */
	if (!isatty(STDERR_FILENO) ||
	    (tcgetpgrp(STDERR_FILENO) > 0 && tcgetpgrp(STDERR_FILENO) != getpgrp()))
		return;
	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	shown_length = fprintf(stderr, "\r%-*s", shown_length, line) - 1;
}

void progress_clear(void)
{
	/* With room for an echoed ^C. */
	if (shown_length)
		fprintf(stderr, "\r%*s\r", shown_length + 2, "");
	shown_length = 0;
	due_ns = 0;
}
