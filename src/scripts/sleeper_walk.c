#include "scripts/sleeper_walk.h"

#include "base/cleanup.h"
#include "scripts/walk.h"

#define MEMO_COUNT 256

struct sleeper_walk {
	struct script_walk walk; /* first, so that the two can be cast */
	struct script_memory memory;
	struct source_lines *lines;
	struct script_memo memos[MEMO_COUNT];
	struct table functions; /* by id */
};

static struct sleeper_walk *sleeper_of(struct script_walk *walk)
{
	return (struct sleeper_walk *)walk;
}

static int script_copy(struct script_walk *walk, void *to, __u32 size, __u64 address)
{
	if (script_memory_copy(&sleeper_of(walk)->memory, to, size, address))
		return true;
	memset(to, 0, size);
	return false;
}

static struct script_memo *script_memo_for(struct script_walk *walk, __u64 key)
{
	return &sleeper_of(walk)->memos[key % MEMO_COUNT];
}

static int script_has_code(struct script_walk *walk, __u64 id)
{
	return table_find(&sleeper_of(walk)->functions, &id, sizeof(id)) != NULL;
}

static void script_offer_code(struct script_walk *walk)
{
	struct sleeper_walk *sleeper = sleeper_of(walk);

	if (!script_has_code(walk, walk->code.id))
		script_describe(&walk->code, script_finish_code(walk), sleeper->memory.fd,
				sleeper->lines,
				table_add(&sleeper->functions, &walk->code.id,
					  sizeof(walk->code.id), sizeof(struct script_function)));
}

void sleeper_walk_run(int memory, struct source_lines *lines, const struct script_process *process,
		      const struct script_query *query, struct sleeper_result *result,
		      script_visitor *visit, void *context)
{
	cleanup_free struct sleeper_walk *sleeper = must_new(struct sleeper_walk);
	const struct script_stack *stack = &sleeper->walk.stack;

	sleeper->memory.fd = memory;
	sleeper->lines = lines;
	sleeper->walk.process = *process;
	sleeper->walk.query = *query;
	script_walk_run(&sleeper->walk, sleeper->walk.process.language);
	*result = (struct sleeper_result){ sleeper->walk.process.found, stack->end,
					   .bridge_count = stack->bridge_count };
	memcpy(result->bridges, stack->bridges, sizeof(result->bridges));
	for (const struct script_frame *frame = stack->frames; frame < stack->frames + stack->count;
	     frame++)
		visit(context, frame,
		      table_find(&sleeper->functions, &frame->code, sizeof(frame->code)));
	table_for_each(struct script_function, function, &sleeper->functions)
		script_function_release(function);
	table_clear(&sleeper->functions);
}
