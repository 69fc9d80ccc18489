/* What every fuzz target includes. A target states what must hold with assert(). */
#pragma once

#undef NDEBUG
#include <assert.h>
#include <stdint.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/memory.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Aligned and writable, and with no spare byte, so that ASan sees a read past the end. */
static inline void *exact_copy(const void *bytes, size_t size)
{
	return memcpy(must(malloc(size)), bytes, size);
}

/* Lets ASan check that all of a string can be read. */
static inline void touch(const char *string)
{
	volatile size_t length = string ? strlen(string) : 0;

	(void)length;
}
