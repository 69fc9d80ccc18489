/* The tracer's walk, with any rule that a worker might send, over any registers and stack. */
#include "tests/fuzz/fuzz.h"
#include "unwind/step.h"

#define MAX_STEPS 32
#define STACK_ADDRESS 0x7000

/* Narrow fields, so that a mutation soon hits a value with a meaning. */
struct packed_operation {
	uint8_t target, atom, source;
	int8_t words;
};

static void unpack_rule(struct rule *rule, const uint8_t *data, size_t size)
{
	const struct packed_operation *packed = (const void *)(data + 1);

	rule->kind = data[0] & 0xf;
	rule->count = 0;
	rule->go_row = (struct unwind_row){ .kind = ROW_GO_SYSTEMSTACK + size % 6,
					    .base = data[size - 1],
					    .saved_fp = data[size / 2] };
	for (size_t left = (size - 1) / sizeof(*packed); left--; packed++)
		rule_add(rule, packed->target, packed->atom, packed->source,
			 packed->words == INT8_MIN ? INT64_MIN
						   : packed->words * (int64_t)WORD_SIZE);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free struct stack_copy *copy =
		must(calloc(1, sizeof(*copy) + sizeof(*copy->pages)));
	struct cursor *cursor = &copy->cursor;
	struct rule rule;

	if (!size)
		return 0;
	unpack_rule(&rule, data, size);
	/* The tracer takes a rule of any kind, but only the worker's own become rows. */
	if (rule.kind <= RULE_AFTER_CLONE)
		rule_as_row(&rule);

	copy->page_count = 1;
	copy->pages->address = STACK_ADDRESS;
	for (size_t at = 0; at < CODE_PAGE_SIZE; at += WORD_SIZE)
		memcpy(copy->pages->bytes + at,
		       &(uint64_t){ STACK_ADDRESS + data[at / WORD_SIZE % size] * 17 }, WORD_SIZE);
	for (int number = 0; number < REGISTER_COUNT; number++)
		cursor->registers[number] = STACK_ADDRESS + data[number % size] * 17;
	cursor->known = ~(UINT64_C(1) << data[size - 1] % 64);
	cursor->is_after_call = data[0] >> 7;
	for (size_t i = 0; i < sizeof(cursor->go) / WORD_SIZE; i++)
		((__u64 *)&cursor->go)[i] = STACK_ADDRESS + data[(size / 3 + i) % size] * 17;
	memcpy(&cursor->next_code, data + size / 2,
	       MIN(size - size / 2, sizeof(cursor->next_code)));

	for (int step = 0; step < MAX_STEPS; step++) {
		struct cursor callee = *cursor;

		if (step_to_caller(cursor, &rule, copy) != STEP_TAKEN)
			break;
		/* No frame repeats: the walk goes up the stack, or uses one of a few switches. */
		assert(cursor->switches <= MAX_STACK_SWITCHES);
		assert(cursor->switches > callee.switches || !callee.is_after_call ||
		       cursor->registers[REGISTER_SP] > callee.registers[REGISTER_SP]);
	}
	return 0;
}
