#include "unwind/x86_lookahead.h"

#include "unwind/flow.h"
#include "unwind/x86_decode.h"

/* A function without a frame pointer has no loop, and few branches. */
#define MAX_INSTRUCTIONS 512
#define MAX_WAYS 16
#define MAX_METHOD_SIZE (1 << 16)
#define MAX_INSTRUCTION_SIZE 15
/* The depth that is given to the stack pointer at the start, since the true one is sought. */
#define ASSUMED_DEPTH (1 << 16)
#define POP_FP 0x5d
#define LEAVE 0xc9
#define LOAD_ADDRESS 0x8d

struct way {
	__u64 ip;
	struct flow_frame frame;
};

static struct unwind_row row_for(int64_t return_at, bool has_pushed_fp)
{
	if (return_at < 0 || return_at % WORD_SIZE)
		return (struct unwind_row){ .kind = ROW_FRAME_POINTER };
	return (struct unwind_row){ 0, ROW_FROM_SP, return_at / WORD_SIZE + 1,
				    has_pushed_fp ? -2 : 0, -1 };
}

/* A jump through memory beside the code, or one that is marked as a tail call. Others are a switch.
 */
static bool leaves_function(enum flow_kind kind, const struct x86_instruction *parts,
			    const uint8_t *code)
{
	return kind == FLOW_RETURN ||
	       (kind == FLOW_COMPUTED_JUMP && (parts->is_64_bit || code[1] == 0x25));
}

/* `mov %rsp, %rbp`, or `lea N(%rsp), %rbp` */
static bool sets_fp(const struct x86_instruction *parts)
{
	return parts->is_64_bit &&
	       ((parts->opcode == LOAD_ADDRESS && parts->reg == X86_RBP &&
		 parts->base == X86_RSP) ||
		(parts->opcode == 0x8b && parts->reg == X86_RBP && parts->direct == X86_RSP) ||
		(parts->opcode == 0x89 && parts->reg == X86_RSP && parts->direct == X86_RBP));
}

/* `jg`, past `lea N(%rbp), %rdi`, `mov $N, %esi` and a call. Each has a long and a short form. */
static bool follows_patchpoint(code_reader *read, void *context, __u64 ip)
{
	static const uint8_t sizes[] = { 4 + 2 + 5, 4 + 5 + 5, 7 + 2 + 5, 7 + 5 + 5 };

	for (size_t i = 0; i < sizeof(sizes); i++) {
		uint8_t code[2 + 7 + 5 + 5];

		read(context, code, 2 + sizes[i], ip - sizes[i] - 2);
		if (code[0] == 0x7f && code[1] == sizes[i] && code[2] == 0x48 &&
		    code[3] == LOAD_ADDRESS && (code[4] == 0x7d || code[4] == 0xbd) &&
		    code[2 + sizes[i] - 5] == 0xe8)
			return true;
	}
	return false;
}

/*
 * At a patchpoint, .NET goes on with an optimised copy of a running loop. That links its frame to
 * the caller's, past this one, whose size only the prologue tells: `lea N(%rsp), %rbp`.
 */
static struct unwind_row row_from_prologue(code_reader *read, void *context, __u64 ip)
{
	for (__u64 at = ip; at && ip - at < MAX_METHOD_SIZE; at--) {
		uint8_t code[MAX_INSTRUCTION_SIZE];
		struct x86_instruction parts;

		read(context, code, sizeof(code), at);
		if (code[0] != 0x48 || code[1] != LOAD_ADDRESS)
			continue;
		x86_decode(code, sizeof(code), &parts);
		if (sets_fp(&parts))
			return row_for(parts.displacement + WORD_SIZE, true);
	}
	return (struct unwind_row){ .kind = ROW_FRAME_POINTER };
}

struct unwind_row x86_look_ahead(code_reader *read, void *context, __u64 ip)
{
	if (follows_patchpoint(read, context, ip))
		return row_from_prologue(read, context, ip);

	struct way ways[MAX_WAYS] = { { ip, { .sp = ASSUMED_DEPTH, .fp = FLOW_UNKNOWN } } };
	size_t count = 1;

	for (int i = 0; i < MAX_INSTRUCTIONS && count; i++) {
		struct way *way = &ways[count - 1];
		int64_t risen = ASSUMED_DEPTH - way->frame.sp;
		uint8_t code[MAX_INSTRUCTION_SIZE];
		struct x86_instruction parts;

		read(context, code, sizeof(code), way->ip);

		struct flow_instruction instruction = x86_machine.decode(code, sizeof(code));

		x86_decode(code, sizeof(code), &parts);
		if (way->frame.sp == FLOW_UNKNOWN || code[0] == POP_FP || code[0] == LEAVE)
			break;
		if (leaves_function(instruction.kind, &parts, code))
			return row_for(risen, false);
		if (sets_fp(&parts))
			return row_for(risen + parts.displacement + WORD_SIZE,
				       risen + parts.displacement >= 0 && !way->frame.saved_fp);
		x86_machine.perform(&way->frame, code, instruction.size);
		/* int3 follows a call that throws. */
		if (instruction.kind > FLOW_JUMP || code[0] == 0xcc) {
			count--;
			continue;
		}
		if (instruction.kind == FLOW_BRANCH && count < MAX_WAYS) {
			ways[count++] = (struct way){ way->ip + instruction.size, way->frame };
			way->ip += instruction.distance;
		} else {
			way->ip += instruction.kind == FLOW_JUMP ? instruction.distance
								 : instruction.size;
		}
	}
	return (struct unwind_row){ .kind = ROW_FRAME_POINTER };
}
