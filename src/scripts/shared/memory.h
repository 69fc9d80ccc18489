/* Reads a process's memory in the worker, through a descriptor that is only lent. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Most reads are of one word, and close to the one before. */
#define MEMORY_BLOCK_SIZE 512
#define MEMORY_BLOCKS 64

struct script_memory {
	int fd;
	struct memory_block {
		uint64_t address;
		char bytes[MEMORY_BLOCK_SIZE];
	} blocks[MEMORY_BLOCKS];
};

/* What cannot be read is zeros. */
bool script_memory_copy(struct script_memory *memory, void *to, size_t size, uint64_t address);
uint64_t script_memory_read(struct script_memory *memory, uint64_t address, size_t size);
