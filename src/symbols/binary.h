/* A program or library, parsed as far as the questions about it need. Runs in the worker. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/code_segment.h"
#include "symbols/description.h"
#include "symbols/go_table.h"
#include "symbols/lines.h"
#include "symbols/symbol_table.h"

struct binary;

/* Takes over `elf`. Returns NULL if that is NULL or no ELF file. */
struct binary *binary_new(Elf *elf);
void binary_free(struct binary *binary);

void binary_describe(struct binary *binary, struct description *description);
/* These return false outside the file's code. */
bool binary_segment_at(struct binary *binary, uint64_t offset, struct code_segment *found);
bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_offset_of(struct binary *binary, uint64_t address, uint64_t *offset);
/* The name to show, for the caller to free; or NULL. */
char *binary_function_at(struct binary *binary, uint64_t address);
/* As lines_find(). The `alt` of the first call stays in use, and must outlive `binary`. */
size_t binary_sources_at(struct binary *binary, struct binary *alt, uint64_t address,
			 struct source_level levels[MAX_SOURCE_LEVELS]);

/* For the unwinder. */
Elf *binary_elf(struct binary *binary);
/* From the file's own symbols, with the name as it is there; or NULL. */
const struct symbol *binary_symbol_at(struct binary *binary, uint64_t address);
const struct go_table *binary_go_table(struct binary *binary);
/* Whether the name of any dynamic symbol contains `part`. */
bool binary_has_dynamic_name(struct binary *binary, const char *part);
/* Where the file defines the function or variable of that name; or 0. It looks at every symbol. */
uint64_t binary_find_symbol(struct binary *binary, const char *name);

struct wanted_symbol {
	const char *name; /* a * at its end stands for anything */
	uint32_t *address;
};

/* The same for many at once. Each address must be 0 before. */
void binary_find_symbols(struct binary *binary, const struct wanted_symbol *wanted, size_t count);
/* A quick test to come before those. A symbol that is not exported counts only in a static file.
 */
bool binary_may_define(struct binary *binary, const char *name);
