/* An error for the user to read: the cause, then the next step. */
#pragma once

struct error {
	char message[4096];
};

#define printf_like(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

printf_like(2) void error_format(struct error *err, const char *format, ...);
printf_like(2) void error_append(struct error *err, const char *format, ...);
/* Appends the text of errno, and returns errno negated. */
printf_like(2) int error_from_errno(struct error *err, const char *format, ...);

/* Evaluates to `code`, a negative errno, so that a function can fail in one line. */
#define error_set(err, code, ...) (error_format((err), __VA_ARGS__), (code))
