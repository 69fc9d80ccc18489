/* What arm64 instructions do to a frame. */
#include "unwind/arm64_rules.h"
#include "unwind/flow.h"

#define SCRATCH 12
#define FP 29
#define LR 30
#define SP 31
/* `add sp, sp, x12`; with bit 30, `sub`. */
#define MOVE_SP_BY_SCRATCH 0x8b2c63ff
/* mov x8, #93; svc #0 */
#define EXIT_THREAD "\xa8\x0b\x80\xd2\x01\x00\x00\xd4"
#define CLEAR_LR 0xd280001e
/* ldp x1, x0, [sp], #16: a new thread of musl's takes its function and argument. */
#define TAKE_THREAD_ARGUMENTS 0xa8c103e1

static uint32_t bits(uint32_t word, int low, int count)
{
	return word >> low & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, int low, int count)
{
	int32_t sign = 1 << (count - 1);

	return ((int32_t)bits(word, low, count) ^ sign) - sign;
}

static int32_t depth_in(const struct flow_frame *frame, uint32_t number)
{
	return number == SP ? frame->sp : number == FP ? frame->fp : FLOW_UNKNOWN;
}

static int32_t *saved_place(struct flow_frame *frame, uint32_t number)
{
	return number == FP ? &frame->saved_fp : number == LR ? &frame->saved_return : NULL;
}

/* The register now points at `depth`, which may be unknown. */
static void overwrite(struct flow_frame *frame, uint32_t number, int32_t depth)
{
	if (number == FP || number == LR)
		*saved_place(frame, number) = *saved_place(frame, number) ?: FLOW_UNKNOWN;
	if (number == SP)
		frame->sp = depth;
	else if (number == FP)
		frame->fp = depth;
	else if (number == SCRATCH)
		frame->constant = 0;
}

static void move(struct flow_frame *frame, uint32_t number, int32_t from, int32_t offset)
{
	if (number == SP)
		flow_move_sp(frame, from, offset);
	else
		overwrite(frame, number, flow_above(from, offset));
}

static void transfer(struct flow_frame *frame, bool is_load, uint32_t number, int32_t depth)
{
	int32_t *saved = saved_place(frame, number);

	if (is_load && number == SCRATCH)
		frame->constant = 0;
	if (!saved)
		return;
	if (is_load) {
		bool is_restored = depth > 0 && *saved == depth;

		overwrite(frame, number, FLOW_UNKNOWN);
		if (is_restored)
			*saved = 0;
	} else if (!*saved && depth > 0) {
		*saved = depth;
	}
}

/* `indexing` is as the instructions spell it: 1 moves the base afterwards, 3 before. */
static int32_t access_memory(struct flow_frame *frame, uint32_t word, int32_t offset,
			     uint32_t indexing)
{
	uint32_t base = bits(word, 5, 5);
	int32_t before = depth_in(frame, base), after = flow_above(before, offset);

	if (indexing & 1)
		move(frame, base, before, offset);
	return indexing == 1 ? before : after;
}

static void perform_pair(struct flow_frame *frame, uint32_t word)
{
	bool is_vector = bits(word, 26, 1), is_load = bits(word, 22, 1);
	int32_t size = 4 << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
	int32_t depth =
		access_memory(frame, word, signed_bits(word, 15, 7) * size, bits(word, 23, 2));

	if (is_vector)
		return;
	if (size != sizeof(uint64_t))
		depth = FLOW_UNKNOWN;
	transfer(frame, is_load, bits(word, 0, 5), depth);
	transfer(frame, is_load, bits(word, 10, 5), flow_above(depth, size));
}

static void perform_single(struct flow_frame *frame, uint32_t word)
{
	int32_t depth = FLOW_UNKNOWN;

	if (bits(word, 24, 1))
		depth = access_memory(frame, word, bits(word, 10, 12) * sizeof(uint64_t), 0);
	else if (!bits(word, 21, 1))
		depth = access_memory(frame, word, signed_bits(word, 12, 9), bits(word, 10, 2));
	if (!bits(word, 26, 1))
		transfer(frame, bits(word, 22, 2), bits(word, 0, 5),
			 bits(word, 30, 2) == 3 ? depth : FLOW_UNKNOWN);
}

static bool computes_destination(uint32_t word)
{
	/* add or sub of a register, and masks. To the others, register 31 is not sp but nowhere. */
	if ((word & 0xbfe00000) == 0x8b200000 ||
	    ((word & 0x9f800000) == 0x92000000 && bits(word, 29, 2) != 3))
		return true;
	/* ccmp has flags where the destination would be. */
	return ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) &&
	       bits(word, 0, 5) != SP && (word & 0x1fe00000) != 0x1a400000;
}

static uint32_t word_at(const uint8_t *code)
{
	uint32_t word;

	memcpy(&word, code, sizeof(word));
	return word;
}

static void perform(struct flow_frame *frame, const uint8_t *code, size_t size)
{
	uint32_t word = size == ARM64_INSTRUCTION_SIZE ? word_at(code) : 0;
	uint32_t destination = bits(word, 0, 5);

	if ((word == CLEAR_LR || word == TAKE_THREAD_ARGUMENTS) && !frame->sp &&
	    !frame->saved_return) {
		frame->is_first = true;
	} else if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a constant */
		int32_t amount = bits(word, 10, 12) << (bits(word, 22, 1) * 12);

		move(frame, destination, depth_in(frame, bits(word, 5, 5)),
		     bits(word, 30, 1) ? -amount : amount);
	} else if ((word & 0x3a000000) == 0x28000000) {
		perform_pair(frame, word);
	} else if ((word & 0x3a000000) == 0x38000000) {
		perform_single(frame, word);
	} else if ((word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000) {
		overwrite(frame, LR, FLOW_UNKNOWN); /* bl, blr */
		overwrite(frame, SCRATCH, FLOW_UNKNOWN);
	} else if ((word & 0xffe0001f) == (0xd2800000 | SCRATCH)) { /* mov of a constant */
		frame->constant = bits(word, 5, 16);
	} else if ((word & ~(1U << 30)) == MOVE_SP_BY_SCRATCH && frame->constant > 0) {
		move(frame, SP, frame->sp, bits(word, 30, 1) ? -frame->constant : frame->constant);
	} else if (computes_destination(word)) {
		overwrite(frame, destination, FLOW_UNKNOWN);
	}
}

static struct flow_instruction of_kind(enum flow_kind kind)
{
	return (struct flow_instruction){ .size = ARM64_INSTRUCTION_SIZE, .kind = kind };
}

static struct flow_instruction with_target(enum flow_kind kind, int64_t instructions)
{
	return (struct flow_instruction){ ARM64_INSTRUCTION_SIZE, kind, true,
					  instructions * ARM64_INSTRUCTION_SIZE };
}

static struct flow_instruction decode(const uint8_t *code, size_t left)
{
	if (left < ARM64_INSTRUCTION_SIZE)
		return (struct flow_instruction){ .size = left, .kind = FLOW_TRAP };

	uint32_t word = word_at(code);

	if (left >= sizeof(EXIT_THREAD) - 1 && !memcmp(code, EXIT_THREAD, sizeof(EXIT_THREAD) - 1))
		return (struct flow_instruction){ .size = sizeof(EXIT_THREAD) - 1,
						  .kind = FLOW_TRAP };
	if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		return with_target(word >> 31 ? FLOW_CALL : FLOW_JUMP, signed_bits(word, 0, 26));
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		return with_target(FLOW_BRANCH, signed_bits(word, 5, 19)); /* b.cond, cbz */
	if ((word & 0x7e000000) == 0x36000000)
		return with_target(FLOW_BRANCH, signed_bits(word, 5, 14)); /* tbz */
	if ((word & 0xfeff0000) == 0xd63f0000)
		return of_kind(FLOW_CALL);
	if ((word & 0xfeff0000) == 0xd61f0000)
		return of_kind(FLOW_COMPUTED_JUMP);
	if ((word & 0xfeff0000) == 0xd65f0000)
		return of_kind(FLOW_RETURN);
	if ((word & 0xffe0001f) == 0xd4200000 || !(word >> 16)) /* brk, udf */
		return of_kind(FLOW_TRAP);
	return of_kind(word == ARM64_NOP ? FLOW_PADDING : FLOW_PLAIN);
}

static bool can_call(const struct flow_frame *frame)
{
	return frame->saved_return > 0;
}

const struct flow_machine arm64_machine = {
	.entry = { .fp = FLOW_UNKNOWN },
	.decode = decode,
	.perform = perform,
	.can_call = can_call,
};
