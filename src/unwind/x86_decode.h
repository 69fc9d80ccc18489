/* Splits an x86-64 instruction into its parts, as far as following a frame needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Registers have the numbers that instructions give them. */
#define X86_RSP 4
#define X86_RBP 5
#define X86_NO_REGISTER 0xff
/* Added to the opcodes that follow 0x0f. */
#define X86_ESCAPED 0x100
/* The opcode of every vector instruction. */
#define X86_VECTOR 0x200

struct x86_instruction {
	uint8_t size;
	uint16_t opcode;
	bool is_64_bit, is_16_bit;
	/* The register in the opcode or in ModRM's middle field, which may be more of the opcode.
	 */
	uint8_t reg;
	/* The other operand is that register, or memory at just `base` + `displacement`, or
	 * neither. */
	uint8_t direct, base;
	int64_t displacement, immediate;
};

/* Returns false if it is no instruction, or is longer than `left`. */
bool x86_decode(const uint8_t *code, size_t left, struct x86_instruction *instruction);
