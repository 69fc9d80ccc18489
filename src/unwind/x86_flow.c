/* What x86-64 instructions do to a frame. Compiled code saves %rbp before it changes it. */
#include "unwind/flow.h"
#include "unwind/x86_decode.h"

#define SLOT 8
#define CALL_ALIGNMENT 16
#define RDI 7

enum opcode {
	LAST_ARITHMETIC = 0x37,
	PUSH_REGISTER = 0x50,
	POP_REGISTER = 0x58,
	PUSH_LONG = 0x68,
	PUSH_SHORT = 0x6a,
	BRANCH = 0x70,
	WITH_LONG = 0x81,
	WITH_SHORT = 0x83,
	EXCHANGE = 0x87,
	STORE = 0x89,
	LOAD = 0x8b,
	LOAD_ADDRESS = 0x8d,
	POP_MEMORY = 0x8f,
	NOP = 0x90,
	PUSH_FLAGS = 0x9c,
	POP_FLAGS = 0x9d,
	RETURN = 0xc3,
	ENTER = 0xc8,
	LEAVE = 0xc9,
	BREAKPOINT = 0xcc,
	LOOP = 0xe0,
	CALL = 0xe8,
	JUMP_LONG = 0xe9,
	JUMP_SHORT = 0xeb,
	HALT = 0xf4,
	WITH_OPERAND = 0xff,
	UNDEFINED = X86_ESCAPED + 0x0b,
	LONG_NOP = X86_ESCAPED + 0x1f,
	LONG_BRANCH = X86_ESCAPED + 0x80,
};

/* The middle field of ModRM, for WITH_LONG and WITH_SHORT, and for WITH_OPERAND. */
enum {
	ADD = 0,
	AND = 4,
	SUBTRACT = 5,
	COMPARE = 7
};
enum {
	CALL_OPERAND = 2,
	JUMP_TO_OPERAND = 4,
	PUSH_OPERAND = 6
};

static enum flow_kind kind_of(const struct x86_instruction *parts)
{
	switch (parts->opcode) {
	case BRANCH ... BRANCH + 15:
	case LONG_BRANCH ... LONG_BRANCH + 15:
	case LOOP ... LOOP + 3:
		return FLOW_BRANCH;
	case CALL:
		return FLOW_CALL;
	case JUMP_LONG:
	case JUMP_SHORT:
		return FLOW_JUMP;
	case RETURN:
		return FLOW_RETURN;
	case BREAKPOINT:
	case NOP:
	case LONG_NOP:
		return FLOW_PADDING;
	case HALT:
	case UNDEFINED:
	case RETURN - 1:
		return FLOW_TRAP;
	case WITH_OPERAND:
		if ((parts->reg & 7) == CALL_OPERAND)
			return FLOW_CALL;
		return (parts->reg & 7) == JUMP_TO_OPERAND ? FLOW_COMPUTED_JUMP : FLOW_PLAIN;
	default:
		return FLOW_PLAIN;
	}
}

static struct flow_instruction decode(const uint8_t *code, size_t left)
{
	struct x86_instruction parts;
	uint8_t zeros = 0;

	/* They lie between sections, and an odd number would be read into the next instruction. */
	while (zeros < left && zeros < UINT8_MAX && !code[zeros])
		zeros++;
	if (zeros > 1)
		return (struct flow_instruction){ .size = zeros, .kind = FLOW_TRAP };
	if (!x86_decode(code, left, &parts))
		return (struct flow_instruction){ .size = 1, .kind = FLOW_TRAP };

	enum flow_kind kind = kind_of(&parts);
	bool has_target = kind == FLOW_BRANCH || kind == FLOW_JUMP || parts.opcode == CALL;

	return (struct flow_instruction){ parts.size, kind, has_target,
					  has_target ? parts.size + parts.immediate : 0 };
}

static int32_t depth_in(const struct flow_frame *frame, uint8_t number)
{
	return number == X86_RSP ? frame->sp : number == X86_RBP ? frame->fp : FLOW_UNKNOWN;
}

static void save_fp(struct flow_frame *frame, int32_t depth)
{
	if (!frame->saved_fp)
		frame->saved_fp = depth > SLOT ? depth : FLOW_UNKNOWN;
}

static void load_fp(struct flow_frame *frame, int32_t depth)
{
	frame->fp = FLOW_UNKNOWN;
	if (depth > 0 && frame->saved_fp == depth)
		frame->saved_fp = 0;
	else if (!frame->saved_fp)
		frame->saved_fp = FLOW_UNKNOWN;
}

static void move_sp(struct flow_frame *frame, int32_t from, int64_t offset)
{
	flow_move_sp(frame, from, offset);
	frame->is_impossible |= frame->sp != FLOW_UNKNOWN && frame->sp < SLOT;
}

static void pop(struct flow_frame *frame, uint8_t number)
{
	/* A new thread of musl's takes its argument from the stack that it was given. */
	if (number == RDI && frame->sp == SLOT && frame->saved_fp == FLOW_UNKNOWN) {
		frame->is_first = true;
		return;
	}
	if (number == X86_RBP)
		load_fp(frame, frame->sp);
	move_sp(frame, number == X86_RSP ? FLOW_UNKNOWN : frame->sp, SLOT);
}

/* The register is set to `offset` bytes above `depth`, which may be unknown. */
static void set(struct flow_frame *frame, uint8_t number, int32_t depth, int64_t offset)
{
	if (number == X86_RSP)
		move_sp(frame, depth, offset);
	if (number != X86_RBP)
		return;
	load_fp(frame, FLOW_UNKNOWN);
	/* Anywhere else it points at a variable, and may be changed in ways that are not followed.
	 */
	if (frame->saved_fp == flow_above(depth, offset))
		frame->fp = frame->saved_fp;
}

static void perform_with_constant(struct flow_frame *frame, const struct x86_instruction *parts)
{
	int operation = parts->reg & 7;
	bool is_followed = parts->direct == X86_RSP && (operation == ADD || operation == SUBTRACT);

	/* A program's first frame clears %rbp without saving it, and aligns the stack. */
	if (parts->direct == X86_RSP && operation == AND && frame->saved_fp == FLOW_UNKNOWN &&
	    frame->sp == SLOT)
		frame->is_first = true;
	else if (operation != COMPARE)
		set(frame, parts->direct, is_followed ? frame->sp : FLOW_UNKNOWN,
		    operation == ADD ? parts->immediate : -parts->immediate);
}

static void perform_move(struct flow_frame *frame, const struct x86_instruction *parts)
{
	int32_t memory = flow_above(depth_in(frame, parts->base), parts->displacement);

	if (parts->direct != X86_NO_REGISTER) {
		uint8_t to = parts->opcode == LOAD ? parts->reg : parts->direct;
		uint8_t from = parts->opcode == LOAD ? parts->direct : parts->reg;

		set(frame, to, parts->is_64_bit ? depth_in(frame, from) : FLOW_UNKNOWN, 0);
	} else if (parts->opcode == LOAD && parts->reg == X86_RBP) {
		load_fp(frame, parts->is_64_bit ? memory : FLOW_UNKNOWN);
	} else if (parts->opcode == LOAD) {
		set(frame, parts->reg, FLOW_UNKNOWN, 0);
	} else if (parts->reg == X86_RBP && parts->is_64_bit && memory != FLOW_UNKNOWN) {
		save_fp(frame, memory);
	}
}

static void perform_on_stack(struct flow_frame *frame, const struct x86_instruction *parts)
{
	switch (parts->opcode) {
	case PUSH_REGISTER ... PUSH_REGISTER + 7:
		move_sp(frame, frame->sp, -SLOT);
		if (parts->reg == X86_RBP)
			save_fp(frame, frame->sp);
		break;
	case WITH_OPERAND:
		move_sp(frame, frame->sp, (parts->reg & 7) == PUSH_OPERAND ? -SLOT : 0);
		break;
	case PUSH_LONG:
	case PUSH_SHORT:
	case PUSH_FLAGS:
		move_sp(frame, frame->sp, -SLOT);
		break;
	case POP_REGISTER ... POP_REGISTER + 7:
		pop(frame, parts->reg);
		break;
	case POP_MEMORY:
	case POP_FLAGS:
		pop(frame, parts->direct);
		break;
	case LEAVE:
		frame->sp = frame->fp;
		pop(frame, X86_RBP);
		break;
	case ENTER:
		frame->sp = frame->fp = frame->saved_fp = FLOW_UNKNOWN;
		break;
	default:
		break;
	}
}

static void perform(struct flow_frame *frame, const uint8_t *code, size_t size)
{
	struct x86_instruction parts;

	if (!x86_decode(code, size, &parts))
		return;
	switch (parts.opcode) {
	case 0 ... LAST_ARITHMETIC:
		/* The forms with two operands of more than a byte. */
		if ((parts.opcode & 5) == 1)
			set(frame, parts.opcode & 2 ? parts.reg : parts.direct, FLOW_UNKNOWN, 0);
		break;
	case WITH_LONG:
	case WITH_SHORT:
		perform_with_constant(frame, &parts);
		break;
	case EXCHANGE:
		set(frame, parts.reg, FLOW_UNKNOWN, 0);
		set(frame, parts.direct, FLOW_UNKNOWN, 0);
		break;
	case STORE:
	case LOAD:
		perform_move(frame, &parts);
		break;
	case LOAD_ADDRESS:
		set(frame, parts.reg, depth_in(frame, parts.base), parts.displacement);
		break;
	default:
		perform_on_stack(frame, &parts);
	}
}

static bool can_call(const struct flow_frame *frame)
{
	return frame->sp == FLOW_UNKNOWN ? frame->fp != FLOW_UNKNOWN
					 : frame->sp % CALL_ALIGNMENT == 0;
}

const struct flow_machine x86_machine = {
	.entry = { .sp = SLOT, .fp = FLOW_UNKNOWN, .saved_return = SLOT },
	.decode = decode,
	.perform = perform,
	.can_call = can_call,
};
