/* The tables that the dynamic loader uses. They can be found in a file with no section headers. */
#pragma once

#include <gelf.h>

/* What the file lacks is NULL. All of it lives as long as the file's `Elf`. */
struct dynamic_tables {
	Elf_Data *symbols;
	Elf_Data *plt_relocations;
	const char *names;
	uint64_t names_size;
};

struct dynamic_tables dynamic_tables_find(Elf *elf);
/* NULL if the symbol has no name. */
const char *dynamic_tables_name(const struct dynamic_tables *tables, const GElf_Sym *symbol);
