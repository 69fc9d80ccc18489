#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

void *must(void *allocated)
{
	if (!allocated) {
		fputs("ctbpf: out of memory\n", stderr);
		abort();
	}
	return allocated;
}

char *must_format(const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	if (vasprintf(&text, format, arguments) < 0)
		text = NULL;
	va_end(arguments);
	return must(text);
}

void *array_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = needed > *capacity * 2 ? needed : *capacity * 2 + 4;
	return must(reallocarray(items, *capacity, item_size));
}
