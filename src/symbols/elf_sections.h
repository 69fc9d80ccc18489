/* Finding sections, and the bytes at an address. */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

/* NULL if there is none. Fills `header` otherwise. */
Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header);
/* The same, even if its content was left out, as a debug file's code is. */
Elf_Scn *elf_section_listed(Elf *elf, const char *name, GElf_Shdr *header);
/* NULL if it is absent or empty. */
Elf_Data *elf_section_bytes(Elf *elf, const char *name);
/* Whether its sections cover large holes of `fd`, which on tmpfs become memory when read. */
bool elf_is_hollow(Elf *elf, int fd);
/* What is loaded at `address`, or NULL unless the file has all `size` bytes of it. */
const uint8_t *elf_bytes_at(Elf *elf, uint64_t address, uint64_t size);
