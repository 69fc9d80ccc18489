#include "scripts/python/line_table.h"

#define INSTRUCTION_SIZE 2
#define NO_LINE 0

/* The kinds of entry from 3.11 on. Those below the first stay on their line. */
enum entry_kind {
	ENTRY_SAME_LINE = 10,
	ENTRY_TWO_LINES_ON = 12,
	ENTRY_WITHOUT_COLUMNS,
	ENTRY_IN_FULL,
	ENTRY_WITHOUT_LINE,
};

static void add_line(struct script_function *function, uint32_t start, uint32_t line)
{
	size_t count = function->lines.count;

	if ((int32_t)line < 0)
		line = NO_LINE;
	if (!count || function->lines.items[count - 1].line != line)
		*array_add(&function->lines) = (struct script_line){ start, line };
}

/* Pairs of steps: in bytes of instructions, and then in lines. The last line lasts to the end. */
static void read_3_9(const struct script_code *code, struct script_function *function)
{
	uint32_t start = 0, line = code->first_line;

	add_line(function, start, line);
	for (size_t i = 0; i + 1 < code->table_size; i += 2)
		add_line(function, start += code->table[i], line += (int8_t)code->table[i + 1]);
	if (code->table_size == SCRIPT_TABLE_SIZE)
		add_line(function, start, NO_LINE);
}

/* Pairs of a length in bytes, and the step to the line of those bytes. */
static void read_3_10(const struct script_code *code, struct script_function *function)
{
	uint32_t start = 0, line = code->first_line;

	for (size_t i = 0; i + 1 < code->table_size; start += code->table[i], i += 2) {
		bool has_line = (int8_t)code->table[i + 1] != INT8_MIN;

		line += has_line ? (int8_t)code->table[i + 1] : 0;
		if (code->table[i])
			add_line(function, start, has_line ? line : NO_LINE);
	}
	add_line(function, start, NO_LINE);
}

/* Six bits to a byte, lowest first, with a seventh while more follow. Bit 0 is the sign. */
static uint32_t read_step(const uint8_t *next, const uint8_t *end)
{
	uint32_t value = 0;

	for (int shift = 0; next < end && shift < 32; shift += 6) {
		value |= (uint32_t)(*next & 63) << shift;
		if (!(*next++ & 64))
			break;
	}
	return value & 1 ? -(value >> 1) : value >> 1;
}

/* Only an entry's first byte has its top bit set. It has the kind, and the length less one. */
static void read_3_11(const struct script_code *code, struct script_function *function)
{
	const uint8_t *end = code->table + code->table_size;
	uint32_t start = 0, line = code->first_line;

	for (const uint8_t *entry = code->table; entry < end; entry++) {
		int kind = *entry >> 3 & 15;

		if (!(*entry & 128))
			continue;
		if (kind == ENTRY_WITHOUT_COLUMNS || kind == ENTRY_IN_FULL)
			line += read_step(entry + 1, end);
		else if (kind >= ENTRY_SAME_LINE && kind <= ENTRY_TWO_LINES_ON)
			line += kind - ENTRY_SAME_LINE;
		add_line(function, start, kind == ENTRY_WITHOUT_LINE ? NO_LINE : line);
		start += ((*entry & 7) + 1) * INSTRUCTION_SIZE;
	}
	add_line(function, start, NO_LINE);
}

void python_read_line_table(const struct script_code *code, struct script_function *function)
{
	if (code->form == 9)
		read_3_9(code, function);
	else if (code->form == 10)
		read_3_10(code, function);
	else
		read_3_11(code, function);
}
