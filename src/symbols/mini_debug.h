/* MiniDebugInfo: the symbols that were stripped, as an xz-packed ELF file in .gnu_debugdata. */
#pragma once

#include "symbols/symbol_table.h"

#define MAX_MINI_DEBUG_SIZE (128 << 20)

struct mini_debug {
	ARRAY(char) image;
	Elf *elf;
	struct symbol_table symbols;
};

/* Leaves `symbols` empty if the section is absent, damaged or too large. */
void mini_debug_read(struct mini_debug *mini, Elf *outer);
void mini_debug_release(struct mini_debug *mini);
