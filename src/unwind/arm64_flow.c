#include "unwind/arm64_flow.h"

#include "base/memory.h"

#define FP 29
#define LR 30
#define SP 31
#define MAX_DEPTH (1 << 24)

struct flow {
	struct arm64_frame *frames;
	size_t count;
	ARRAY(size_t) pending;
};

static uint32_t bits(uint32_t word, int low, int count)
{
	return word >> low & ((1U << count) - 1);
}

static int32_t signed_bits(uint32_t word, int low, int count)
{
	int32_t sign = 1 << (count - 1);

	return ((int32_t)bits(word, low, count) ^ sign) - sign;
}

/* The depth of what is `offset` bytes above `depth`. */
static int32_t above(int32_t depth, int32_t offset)
{
	return depth == ARM64_UNKNOWN || offset > depth || depth - offset > MAX_DEPTH
		       ? ARM64_UNKNOWN
		       : depth - offset;
}

static int32_t depth_in(const struct arm64_frame *frame, uint32_t number)
{
	return number == SP ? frame->sp : number == FP ? frame->fp : ARM64_UNKNOWN;
}

static int32_t *saved_place(struct arm64_frame *frame, uint32_t number)
{
	return number == FP ? &frame->saved_fp : number == LR ? &frame->saved_return : NULL;
}

/* The register now points at `depth`, which may be unknown. */
static void overwrite(struct arm64_frame *frame, uint32_t number, int32_t depth)
{
	int32_t *saved = saved_place(frame, number);

	if (saved && !*saved)
		*saved = ARM64_UNKNOWN;
	if (number == SP)
		frame->sp = depth;
	else if (number == FP)
		frame->fp = depth;
}

static void transfer(struct arm64_frame *frame, bool is_load, uint32_t number, int32_t depth)
{
	int32_t *saved = saved_place(frame, number);

	if (!saved)
		return;
	if (is_load) {
		bool is_restored = depth > 0 && *saved == depth;

		overwrite(frame, number, ARM64_UNKNOWN);
		if (is_restored)
			*saved = 0;
	} else if (!*saved && depth > 0) {
		*saved = depth;
	}
}

/* `indexing` is as the instructions spell it: 1 moves the base afterwards, 3 before. */
static int32_t access_memory(struct arm64_frame *frame, uint32_t word, int32_t offset,
			     uint32_t indexing)
{
	uint32_t base = bits(word, 5, 5);
	int32_t before = depth_in(frame, base), after = above(before, offset);

	if (indexing & 1)
		overwrite(frame, base, after);
	return indexing == 1 ? before : after;
}

static void perform_pair(struct arm64_frame *frame, uint32_t word)
{
	bool is_vector = bits(word, 26, 1), is_load = bits(word, 22, 1);
	int32_t size = 4 << (is_vector ? bits(word, 30, 2) : bits(word, 31, 1));
	int32_t depth =
		access_memory(frame, word, signed_bits(word, 15, 7) * size, bits(word, 23, 2));

	if (is_vector)
		return;
	if (size != sizeof(uint64_t))
		depth = ARM64_UNKNOWN;
	transfer(frame, is_load, bits(word, 0, 5), depth);
	transfer(frame, is_load, bits(word, 10, 5), above(depth, size));
}

static void perform_single(struct arm64_frame *frame, uint32_t word)
{
	int32_t depth = ARM64_UNKNOWN;

	if (bits(word, 24, 1))
		depth = access_memory(frame, word, bits(word, 10, 12) * sizeof(uint64_t), 0);
	else if (!bits(word, 21, 1))
		depth = access_memory(frame, word, signed_bits(word, 12, 9), bits(word, 10, 2));
	if (!bits(word, 26, 1))
		transfer(frame, bits(word, 22, 2), bits(word, 0, 5),
			 bits(word, 30, 2) == 3 ? depth : ARM64_UNKNOWN);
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

static void perform(struct arm64_frame *frame, uint32_t word)
{
	uint32_t destination = bits(word, 0, 5);

	if ((word & 0xbf800000) == 0x91000000) { /* add or sub of a constant */
		int32_t amount = bits(word, 10, 12) << (bits(word, 22, 1) * 12);

		overwrite(frame, destination,
			  above(depth_in(frame, bits(word, 5, 5)),
				bits(word, 30, 1) ? -amount : amount));
	} else if ((word & 0x3a000000) == 0x28000000) {
		perform_pair(frame, word);
	} else if ((word & 0x3a000000) == 0x38000000) {
		perform_single(frame, word);
	} else if ((word & 0xfc000000) == 0x94000000 || (word & 0xfeff0000) == 0xd63f0000) {
		overwrite(frame, LR, ARM64_UNKNOWN); /* bl, blr */
	} else if (computes_destination(word)) {
		overwrite(frame, destination, ARM64_UNKNOWN);
	}
}

/* Where two ways meet, only what they agree on holds. Returns whether `kept` has changed. */
static bool agree(int32_t *kept, int32_t other)
{
	bool changes = *kept != other && *kept != ARM64_UNKNOWN;

	if (changes)
		*kept = ARM64_UNKNOWN;
	return changes;
}

static void reach(struct flow *flow, size_t index, const struct arm64_frame *from)
{
	if (index >= flow->count)
		return;

	struct arm64_frame *frame = &flow->frames[index];

	if (!frame->is_reached)
		*frame = *from;
	else if (!(agree(&frame->sp, from->sp) + agree(&frame->fp, from->fp) +
		   agree(&frame->saved_fp, from->saved_fp) +
		   agree(&frame->saved_return, from->saved_return)))
		return;
	*array_add(&flow->pending) = index;
}

static void reach_successors(struct flow *flow, size_t index, uint32_t word,
			     const struct arm64_frame *frame)
{
	if ((word & 0xfc000000) == 0x14000000) { /* b */
		reach(flow, index + signed_bits(word, 0, 26), frame);
		return;
	}
	if ((word & 0xfebf0000) == 0xd61f0000 || (word & 0xffe0001f) == 0xd4200000)
		return; /* br, ret, brk */
	if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000)
		reach(flow, index + signed_bits(word, 5, 19), frame); /* b.cond, cbz */
	else if ((word & 0x7e000000) == 0x36000000)
		reach(flow, index + signed_bits(word, 5, 14), frame); /* tbz */
	reach(flow, index + 1, frame);
}

struct arm64_frame *arm64_flow_follow(const uint8_t *code, size_t count)
{
	struct flow flow = { .frames = must(calloc(count, sizeof(*flow.frames))), .count = count };

	reach(&flow, 0, &(struct arm64_frame){ .is_reached = true, .fp = ARM64_UNKNOWN });
	while (flow.pending.count) {
		size_t index = flow.pending.items[--flow.pending.count];
		struct arm64_frame frame = flow.frames[index];
		uint32_t word;

		memcpy(&word, code + index * sizeof(word), sizeof(word));
		perform(&frame, word);
		reach_successors(&flow, index, word, &frame);
	}
	free(flow.pending.items);
	return flow.frames;
}

bool arm64_frame_is_known(const struct arm64_frame *frame)
{
	return frame->is_reached && (frame->sp != ARM64_UNKNOWN || frame->fp != ARM64_UNKNOWN) &&
	       frame->saved_fp != ARM64_UNKNOWN && frame->saved_return != ARM64_UNKNOWN;
}
