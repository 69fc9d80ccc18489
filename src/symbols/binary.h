/* A program or library, parsed as far as the questions about it need. Runs in the worker. */
#pragma once

#include <libelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "symbols/go_table.h"
#include "symbols/symbol_table.h"

struct binary;

/* Takes over `elf`. Returns NULL if that is NULL or no ELF file. */
struct binary *binary_new(Elf *elf);
void binary_free(struct binary *binary);

/* In hexadecimal, or "". */
const char *binary_build_id(struct binary *binary);
/* The function at an offset in the file, or NULL. */
const char *binary_function_at(struct binary *binary, uint64_t offset);

/* For the unwinder. */
Elf *binary_elf(struct binary *binary);
bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address);
/* From the file's own symbols, with the name as it is there; or NULL. */
const struct symbol *binary_symbol_at(struct binary *binary, uint64_t address);
const struct go_table *binary_go_table(struct binary *binary);
