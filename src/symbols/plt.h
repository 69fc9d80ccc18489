/*
 * Linkers disagree on the order and size of PLT stubs. So a stub is decoded, and named by the
 * relocation of the slot that it jumps through.
 */
#pragma once

#include "symbols/symbol_table.h"

struct plt_code {
	int machine; /* EM_... */
	uint64_t address;
	const unsigned char *bytes;
	size_t size;
};

#define PLT_SECTION_COUNT 4

/* The sections of a file that hold stubs; blank for those that it lacks. */
struct plt {
	struct plt_code sections[PLT_SECTION_COUNT];
};

struct plt plt_find(Elf *elf);
/* The address of the slot that the stub at `address` jumps through, or 0. */
uint64_t plt_slot_at(const struct plt_code *code, uint64_t address);
/* The symbol that the stub at `address` leads to, or NULL. `own` has the file's symbols. */
const char *plt_target_at(Elf *elf, const struct plt *plt, struct symbol_table *own,
			  uint64_t address);
/* The same with no section headers, where any code that jumps through a PLT's slot is a stub. */
const char *plt_target_by_segments(Elf *elf, const struct dynamic_tables *dynamic,
				   uint64_t address);
