/* What went wrong for a client. Anybody who can connect can cause it, so the rate is bounded. */
#pragma once

#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>

#include "base/error.h"
#include "base/table.h"

struct export_log {
	void (*print)(const char *line);

	pthread_mutex_t lock; /* of the rest */
	struct table kinds;   /* by format */
};

/* From any thread. Lines with one `format` are of one kind, and a flood of one hides no other. */
printf_like(2) void export_log_add(struct export_log *log, const char *format, ...);
void export_log_add_list(void *context, const char *format, va_list arguments);
/* Says how many lines were left out in the minutes that have ended; or, if `is_last`, in all. */
void export_log_flush(struct export_log *log, bool is_last);
