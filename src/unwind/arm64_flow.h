/*
 * Works out an arm64 function's frame by following its instructions from its start. It is for code
 * with no rules, such as the vDSO: a frame pointer does not tell the size of a frame there, and a
 * leaf has none.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define ARM64_INSTRUCTION_SIZE 4
#define ARM64_UNKNOWN (-1)

/* Just before one instruction. Depths are in bytes below the caller's stack pointer. */
struct arm64_frame {
	bool is_reached;
	int32_t sp, fp; /* what they point at, or ARM64_UNKNOWN */
	/* Where the caller's values are: 0 if still in the register, or ARM64_UNKNOWN. */
	int32_t saved_fp, saved_return;
};

/* One for each instruction, for the caller to free. */
struct arm64_frame *arm64_flow_follow(const uint8_t *code, size_t count);
/* Whether it leads to the caller. */
bool arm64_frame_is_known(const struct arm64_frame *frame);
