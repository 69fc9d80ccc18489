#include "scripts/shared/memory.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

static const struct memory_block *block_at(struct script_memory *memory, uint64_t address)
{
	struct memory_block *block = &memory->blocks[address / MEMORY_BLOCK_SIZE % MEMORY_BLOCKS];

	address -= address % MEMORY_BLOCK_SIZE;
	if (!address || address > INT64_MAX)
		return NULL;
	if (block->address != address)
		block->address = pread(memory->fd, block->bytes, MEMORY_BLOCK_SIZE, address) ==
						 MEMORY_BLOCK_SIZE
					 ? address
					 : 0;
	return block->address ? block : NULL;
}

bool script_memory_copy(struct script_memory *memory, void *to, size_t size, uint64_t address)
{
	for (size_t done = 0, part; done < size; done += part) {
		const struct memory_block *block = block_at(memory, address + done);
		size_t at = (address + done) % MEMORY_BLOCK_SIZE;

		if (!block) {
			memset((char *)to + done, 0, size - done);
			return false;
		}
		part = MIN(size - done, MEMORY_BLOCK_SIZE - at);
		memcpy((char *)to + done, block->bytes + at, part);
	}
	return true;
}

uint64_t script_memory_read(struct script_memory *memory, uint64_t address, size_t size)
{
	uint64_t value = 0;

	return script_memory_copy(memory, &value, size, address) ? value : 0;
}
