/*
 * Works out the frames of code that has no rules, by following its instructions. It needs no
 * symbols: docs/stacks.md says how it finds functions, and when it believes a result.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/memory.h"

#define FLOW_UNKNOWN (-1)

/* Just before one instruction. Depths are in bytes below the caller's stack pointer. */
struct flow_frame {
	int32_t sp, fp; /* what they point at, or FLOW_UNKNOWN */
	/* Where the caller's values are: 0 if still in the register, or FLOW_UNKNOWN. */
	int32_t saved_fp, saved_return;
	/* It has marked itself as having no caller. */
	bool is_first;
	/* The code does what no function could with this frame. */
	bool is_impossible;
	/* What arm64's x12 holds, in which gcc has the size of a large frame; or 0 or FLOW_UNKNOWN.
	 */
	int32_t constant;
};

enum flow_kind {
	FLOW_PLAIN,
	FLOW_PADDING,
	FLOW_BRANCH,
	FLOW_CALL,
	/* The next instruction does not follow these. */
	FLOW_JUMP,
	FLOW_COMPUTED_JUMP,
	FLOW_RETURN,
	FLOW_TRAP,
};

struct flow_instruction {
	uint8_t size; /* at least 1, and at most what is left */
	uint8_t kind;
	bool has_target;
	int64_t distance; /* from its first byte to its target */
};

struct flow_machine {
	struct flow_frame entry;
	struct flow_instruction (*decode)(const uint8_t *code, size_t left);
	void (*perform)(struct flow_frame *frame, const uint8_t *code, size_t size);
	/* Whether a function has made its frame, as the ABI wants before a call. */
	bool (*can_call)(const struct flow_frame *frame);
};

extern const struct flow_machine x86_machine, arm64_machine;

struct flow_code {
	const uint8_t *bytes;
	uint32_t size;
	/* Whether a symbol says that a function starts there. */
	bool (*has_symbol)(void *context, uint32_t offset);
	void *context;
};

/* The frame holds up to the next row. */
struct flow_row {
	uint32_t offset;
	struct flow_frame frame;
};

typedef ARRAY(struct flow_row) flow_rows;

flow_rows flow_follow(const struct flow_machine *machine, const struct flow_code *code);
/* Whether it leads to the caller. */
bool flow_frame_is_known(const struct flow_frame *frame);

/* For the machines: the depth of what is `offset` bytes above `depth`. */
int32_t flow_above(int32_t depth, int64_t offset);
void flow_move_sp(struct flow_frame *frame, int32_t from, int64_t offset);
