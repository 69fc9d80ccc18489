/* Named ranges of code, looked up by address. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/memory.h"
#include "symbols/dynamic_tables.h"

struct symbol {
	uint64_t start;
	uint64_t end;
	/* The furthest end of this and all earlier symbols: where a search backwards can stop. */
	uint64_t reach;
	const char *name; /* not owned */
	int rank;	  /* among aliases, the highest is shown */
};

struct symbol_table {
	ARRAY(struct symbol) symbols;
	bool is_sorted;
};

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
		      int rank);
/* Adds the functions of .symtab and .dynsym. Returns whether there was a .symtab. */
bool symbol_table_add_elf(struct symbol_table *table, Elf *elf);
void symbol_table_add_dynamic(struct symbol_table *table, const struct dynamic_tables *dynamic);
/* The innermost symbol that covers `address`, or NULL: the nearest one is not good enough. */
const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address);
void symbol_table_release(struct symbol_table *table);
