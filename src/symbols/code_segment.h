#pragma once

#include <stdint.h>

/* A stretch of code in a file, and the address that the file's symbols give to its start. */
struct code_segment {
	uint64_t offset, size, address;
};
