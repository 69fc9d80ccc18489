#include "scripts/sleeper_walk.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/table.h"
#include "scripts/walk.h"

/* The walk reads a word at a time, and most of them are close to the one before. */
#define BLOCK_SIZE 512
#define KEPT_BLOCKS 64

struct sleeper_walk {
	struct script_walk walk; /* first, so that the two can be cast */
	int memory;
	struct block {
		uint64_t address;
		char bytes[BLOCK_SIZE];
	} blocks[KEPT_BLOCKS];
	struct table functions; /* by id */
};

static const struct block *block_at(struct sleeper_walk *sleeper, uint64_t address)
{
	struct block *block = &sleeper->blocks[address / BLOCK_SIZE % KEPT_BLOCKS];

	address -= address % BLOCK_SIZE;
	if (!address || address > INT64_MAX)
		return NULL;
	if (block->address != address)
		block->address =
			pread(sleeper->memory, block->bytes, BLOCK_SIZE, address) == BLOCK_SIZE
				? address
				: 0;
	return block->address ? block : NULL;
}

static int script_copy(struct script_walk *walk, void *to, __u32 size, __u64 address)
{
	for (size_t done = 0, part; done < size; done += part) {
		const struct block *block = block_at((struct sleeper_walk *)walk, address + done);
		size_t at = (address + done) % BLOCK_SIZE;

		if (!block) {
			memset(to, 0, size);
			return false;
		}
		part = MIN(size - done, BLOCK_SIZE - at);
		memcpy((char *)to + done, block->bytes + at, part);
	}
	return true;
}

static void script_offer_code(struct script_walk *walk)
{
	struct script_function *function =
		table_find_or_add(&((struct sleeper_walk *)walk)->functions, &walk->code.id,
				  sizeof(walk->code.id), sizeof(*function));

	if (!function->name)
		script_describe(&walk->code, script_finish_code(walk), function);
}

enum script_end sleeper_walk_run(int memory, struct script_process *process,
				 const struct script_query *query, script_visitor *visit,
				 void *context)
{
	cleanup_free struct sleeper_walk *sleeper = must_new(struct sleeper_walk);
	const struct script_stack *stack = &sleeper->walk.stack;

	sleeper->memory = memory;
	sleeper->walk.process = *process;
	sleeper->walk.query = *query;
	script_walk_run(&sleeper->walk);
	process->found = sleeper->walk.process.found;
	for (const struct script_frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++)
		visit(context, frame,
		      table_find(&sleeper->functions, &frame->code, sizeof(frame->code)));
	table_for_each(struct script_function, function, &sleeper->functions)
		script_function_release(function);
	table_clear(&sleeper->functions);
	return stack->end;
}
