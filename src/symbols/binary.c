#include "symbols/binary.h"

#include <elfutils/libdwelf.h>
#include <gelf.h>
#include <stdio.h>

#define MAX_BUILD_ID_SIZE 64

struct binary {
	Elf *elf;
	char build_id[MAX_BUILD_ID_SIZE * 2 + 1];
	struct symbol_table symbols;
	bool has_read_symbols;
	struct go_table go;
};

struct binary *binary_new(Elf *elf)
{
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return NULL;
	}

	struct binary *binary = must_new(struct binary);
	const void *build_id;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);

	binary->elf = elf;
	go_table_from_elf(&binary->go, elf);
	for (ssize_t i = 0; i < size && size <= MAX_BUILD_ID_SIZE; i++)
		sprintf(binary->build_id + i * 2, "%02x", ((const unsigned char *)build_id)[i]);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	symbol_table_release(&binary->symbols);
	elf_end(binary->elf);
	free(binary);
}

const char *binary_build_id(struct binary *binary)
{
	return binary->build_id;
}

/* Each segment has its own distance between offset and address; lld's share pages too. */
bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset >= segment.p_offset && offset - segment.p_offset < segment.p_filesz) {
			*address = segment.p_vaddr + (offset - segment.p_offset);
			return true;
		}
	}
	return false;
}

Elf *binary_elf(struct binary *binary)
{
	return binary->elf;
}

const struct go_table *binary_go_table(struct binary *binary)
{
	return &binary->go;
}

const struct symbol *binary_symbol_at(struct binary *binary, uint64_t address)
{
	if (!binary->has_read_symbols)
		symbol_table_add_elf(&binary->symbols, binary->elf);
	binary->has_read_symbols = true;
	return symbol_table_find(&binary->symbols, address);
}

const char *binary_function_at(struct binary *binary, uint64_t offset)
{
	struct go_place place;
	uint64_t address;

	if (!binary_address_of(binary, offset, &address))
		return NULL;
	/* First, so that a program has the same names whether it is stripped or not. */
	if (go_table_find(&binary->go, address, &place))
		return place.function;

	const struct symbol *symbol = binary_symbol_at(binary, address);

	return symbol ? symbol->name : NULL;
}
