#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#define CAPABILITY(number) (UINT64_C(1) << (number))

struct capabilities {
	uint64_t effective, permitted;
};

struct capabilities capabilities_get(void);
bool capabilities_set(struct capabilities wanted);
bool has_capability(int capability);
