/* One finding of `ctbpf doctor`. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum check_status {
	CHECK_OK,
	CHECK_WARNING,
	CHECK_FAILED,
};

struct check {
	const char *name;
	enum check_status status;
	char detail[512];
	const char *advice; /* NULL if there is nothing to change */
};

static inline bool checks_pass(const struct check *checks, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (checks[i].status == CHECK_FAILED)
			return false;
	return true;
}
