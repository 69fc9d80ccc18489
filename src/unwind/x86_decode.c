#include "unwind/x86_decode.h"

#include <string.h>
#include <sys/param.h>

#define MAX_SIZE 15
#define ESCAPE 0x0f
#define REX_W 8
#define REX_R 4
#define REX_X 2
#define REX_B 1

/*
 * What follows each opcode:
 *   .  nothing           m  ModRM               p  it is a prefix     x  it is invalid
 *   b  1 byte            B  ModRM and 1 byte    w  2 bytes            e  3 bytes
 *   z  2 or 4 bytes      Z  ModRM and those     r  4 bytes            a  8 bytes
 *   v  2, 4 or 8 bytes   t  ModRM, and more for `test`                V  the rest of a vector
 * prefix
 */
static const char plain_forms[] = "mmmmbzxxmmmmbzxx"
				  "mmmmbzxxmmmmbzxx"
				  "mmmmbzpxmmmmbzpx"
				  "mmmmbzpxmmmmbzpx"
				  "pppppppppppppppp"
				  "................"
				  "xxVmppppzZbB...."
				  "bbbbbbbbbbbbbbbb"
				  "BZxBmmmmmmmmmmmm"
				  "..........x....."
				  "aaaa....bz......"
				  "bbbbbbbbvvvvvvvv"
				  "BBw.VVBZe.w..bx."
				  "mmmmxxx.mmmmmmmm"
				  "bbbbbbbbrrxb...."
				  "p.pp..tt......mm";
static const char escaped_forms[] = "mmmmx.....x.xm.B"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmxxxxmmmmmmmm"
				    "......x.mxBxxxxx"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "BBBBmmm.mmmmmmmm"
				    "rrrrrrrrrrrrrrrr"
				    "mmmmmmmmmmmmmmmm"
				    "...mBmmm...mBmmm"
				    "mmmmmmmmmmBmmmmm"
				    "mmBmBBBm........"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm"
				    "mmmmmmmmmmmmmmmm";
_Static_assert(sizeof(plain_forms) == 257 && sizeof(escaped_forms) == 257, "one for each byte");

struct reader {
	const uint8_t *code;
	size_t at, limit;
	uint8_t rex;
};

/* Past the limit it gives zeros, and the instruction then counts as too long. */
static int64_t take_signed(struct reader *reader, size_t size)
{
	uint64_t value = 0, sign = size ? UINT64_C(1) << (8 * size - 1) : 0;

	if (reader->at + size <= reader->limit)
		memcpy(&value, reader->code + reader->at, size);
	reader->at += size;
	return (value ^ sign) - sign;
}

static uint8_t take(struct reader *reader)
{
	return take_signed(reader, 1);
}

static uint8_t extended(const struct reader *reader, uint8_t field, uint8_t rex_bit)
{
	return (field & 7) + (reader->rex & rex_bit ? 8 : 0);
}

static void take_operands(struct reader *reader, struct x86_instruction *instruction)
{
	uint8_t modrm = take(reader), mode = modrm >> 6, base = modrm;
	bool has_index = false;

	instruction->reg = extended(reader, modrm >> 3, REX_R);
	if (mode == 3) {
		instruction->direct = extended(reader, modrm, REX_B);
		return;
	}
	if ((modrm & 7) == X86_RSP) {
		base = take(reader);
		has_index = extended(reader, base >> 3, REX_X) != X86_RSP;
	}

	bool has_no_base = !mode && (base & 7) == X86_RBP;

	instruction->displacement = take_signed(reader, mode == 2 || has_no_base ? 4 : mode);
	if (!has_index && !has_no_base)
		instruction->base = extended(reader, base, REX_B);
}

static char take_vector_opcode(struct reader *reader, uint8_t prefix)
{
	uint8_t map = prefix == 0xc5 ? 1 : take(reader) & 7;

	reader->at += prefix == 0x62 ? 2 : 1;

	uint8_t opcode = take(reader);

	if (map == 1)
		return escaped_forms[opcode];
	return map == 3 ? 'B' : 'm';
}

/* Returns its form. */
static char take_opcode(struct reader *reader, struct x86_instruction *instruction)
{
	uint8_t byte;

	while (plain_forms[byte = take(reader)] == 'p') {
		reader->rex = byte >> 4 == 4 ? byte : 0;
		instruction->is_16_bit |= byte == 0x66;
	}
	instruction->is_64_bit = reader->rex & REX_W;
	instruction->is_16_bit &= !instruction->is_64_bit;
	instruction->opcode = byte;
	instruction->reg = extended(reader, byte, REX_B);
	if (plain_forms[byte] == 'V') {
		instruction->opcode = X86_VECTOR;
		return take_vector_opcode(reader, byte);
	}
	if (byte != ESCAPE)
		return plain_forms[byte];
	byte = take(reader);
	instruction->opcode = X86_ESCAPED + byte;
	/* These two are followed by one more byte of opcode. */
	reader->at += byte == 0x38 || byte == 0x3a;
	return escaped_forms[byte];
}

static size_t immediate_size(char form, const struct x86_instruction *instruction)
{
	size_t full = instruction->is_16_bit ? 2 : 4;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'r':
		return 4;
	case 'a':
		return 8;
	case 'z':
	case 'Z':
		return full;
	case 'v':
		return instruction->is_64_bit ? 8 : full;
	case 't':
		if ((instruction->reg & 7) > 1)
			return 0;
		return instruction->opcode & 1 ? full : 1;
	default:
		return 0;
	}
}

bool x86_decode(const uint8_t *code, size_t left, struct x86_instruction *instruction)
{
	struct reader reader = { .code = code, .limit = MIN(left, MAX_SIZE) };

	*instruction =
		(struct x86_instruction){ .direct = X86_NO_REGISTER, .base = X86_NO_REGISTER };

	char form = take_opcode(&reader, instruction);

	if (form == 'm' || form == 'B' || form == 'Z' || form == 't')
		take_operands(&reader, instruction);
	instruction->immediate = take_signed(&reader, immediate_size(form, instruction));
	instruction->size = reader.at;
	return form != 'x' && reader.at <= reader.limit;
}
