#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(struct error *err, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->message, sizeof(err->message), format, arguments);
	va_end(arguments);
}

void error_append(struct error *err, const char *format, ...)
{
	size_t used = strlen(err->message);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->message + used, sizeof(err->message) - used, format, arguments);
	va_end(arguments);
}

int error_from_errno(struct error *err, const char *format, ...)
{
	int cause = errno > 0 ? errno : EIO;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(err->message, sizeof(err->message), format, arguments);
	va_end(arguments);
	error_append(err, ": %s", strerror(cause));
	return -cause;
}
