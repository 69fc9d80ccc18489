#include "symbols/binary.h"

#include <gelf.h>

#include "base/cleanup.h"
#include "symbols/demangle.h"
#include "symbols/elf_sections.h"
#include "symbols/mini_debug.h"
#include "symbols/plt.h"

struct binary {
	Elf *elf;
	struct go_table go;
	struct plt plt;
	struct code_segment last_segment;
	struct dynamic_tables dynamic; /* blank if a section lists those symbols */
	/* Each of these is read when it is first needed. */
	struct symbol_table symbols;
	struct mini_debug mini_debug;
	struct lines *lines;
	bool has_read_symbols, has_read_mini_debug, has_read_lines;
};

struct binary *binary_new(Elf *elf)
{
	if (elf_kind(elf) != ELF_K_ELF) {
		elf_end(elf);
		return NULL;
	}

	struct binary *binary = must_new(struct binary);

	binary->elf = elf;
	binary->plt = plt_find(elf);
	go_table_from_elf(&binary->go, elf);
	if (!elf_section_listed(elf, ".dynsym", &(GElf_Shdr){}))
		binary->dynamic = dynamic_tables_find(elf);
	return binary;
}

void binary_free(struct binary *binary)
{
	if (!binary)
		return;
	lines_free(binary->lines);
	mini_debug_release(&binary->mini_debug);
	symbol_table_release(&binary->symbols);
	elf_end(binary->elf);
	free(binary);
}

void binary_describe(struct binary *binary, struct description *description)
{
	description_read(description, binary->elf);
	description->has_lines |= binary->go.function_count > 0;
}

/* Each segment has its own distance between offset and address; lld's share pages too. */
bool binary_segment_at(struct binary *binary, uint64_t offset, struct code_segment *found)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    offset >= segment.p_offset && offset - segment.p_offset < segment.p_filesz) {
			*found = (struct code_segment){ segment.p_offset, segment.p_filesz,
							segment.p_vaddr };
			return true;
		}
	}
	return false;
}

bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
	struct code_segment *segment = &binary->last_segment;

	if (offset - segment->offset >= segment->size &&
	    !binary_segment_at(binary, offset, segment))
		return false;
	*address = segment->address + (offset - segment->offset);
	return true;
}

bool binary_offset_of(struct binary *binary, uint64_t address, uint64_t *offset)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X &&
		    address - segment.p_vaddr < segment.p_filesz) {
			*offset = segment.p_offset + (address - segment.p_vaddr);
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

bool binary_has_dynamic_name(struct binary *binary, const char *part)
{
	const Elf_Data *section = elf_section_bytes(binary->elf, ".dynstr");
	const char *names = section ? section->d_buf : binary->dynamic.names;

	return names && memmem(names, section ? section->d_size : binary->dynamic.names_size, part,
			       strlen(part));
}

static bool is_named(const char *name, const char *wanted)
{
	while (*name && *name == *wanted)
		name++, wanted++;
	return *name == *wanted || *wanted == '*';
}

static void find_in_section(Elf *elf, const char *section_name, const struct wanted_symbol *wanted,
			    size_t count)
{
	GElf_Shdr header;
	Elf_Scn *section = elf_section_named(elf, section_name, &header);
	Elf_Data *symbols = section ? elf_getdata(section, NULL) : NULL;
	GElf_Sym symbol;

	for (int i = 0; symbols && gelf_getsym(symbols, i, &symbol); i++) {
		const char *name = symbol.st_shndx != SHN_UNDEF && symbol.st_value <= UINT32_MAX
					   ? elf_strptr(elf, header.sh_link, symbol.st_name)
					   : NULL;

		for (size_t j = 0; name && j < count; j++)
			if (!*wanted[j].address && is_named(name, wanted[j].name))
				*wanted[j].address = symbol.st_value;
	}
}

void binary_find_symbols(struct binary *binary, const struct wanted_symbol *wanted, size_t count)
{
	bool lacks_any = false;

	find_in_section(binary->elf, ".dynsym", wanted, count);
	for (size_t i = 0; i < count; i++)
		lacks_any |= !*wanted[i].address;
	if (lacks_any)
		find_in_section(binary->elf, ".symtab", wanted, count);
}

uint64_t binary_find_symbol(struct binary *binary, const char *name)
{
	uint32_t address = 0;

	binary_find_symbols(binary, &(struct wanted_symbol){ name, &address }, 1);
	return address;
}

bool binary_may_define(struct binary *binary, const char *name)
{
	const Elf_Data *names = elf_section_bytes(binary->elf, ".interp") ||
						elf_section_bytes(binary->elf, ".gnu.version_r")
					? NULL
					: elf_section_bytes(binary->elf, ".strtab");

	return binary_has_dynamic_name(binary, name) ||
	       (names && memmem(names->d_buf, names->d_size, name, strlen(name)));
}

const struct symbol *binary_symbol_at(struct binary *binary, uint64_t address)
{
	if (!binary->has_read_symbols) {
		symbol_table_add_elf(&binary->symbols, binary->elf);
		symbol_table_add_dynamic(&binary->symbols, &binary->dynamic);
	}
	binary->has_read_symbols = true;
	return symbol_table_find(&binary->symbols, address);
}

static const struct symbol *mini_debug_symbol_at(struct binary *binary, uint64_t address)
{
	if (!binary->has_read_mini_debug)
		mini_debug_read(&binary->mini_debug, binary->elf);
	binary->has_read_mini_debug = true;
	return symbol_table_find(&binary->mini_debug.symbols, address);
}

char *binary_function_at(struct binary *binary, uint64_t address)
{
	struct go_place place;

	/* First, so that a program has the same names whether it is stripped or not. */
	if (go_table_find(&binary->go, address, &place))
		return place.function ? must_copy_string(place.function) : NULL;

	const struct symbol *symbol = binary_symbol_at(binary, address);
	const char *target = plt_target_at(binary->elf, &binary->plt, &binary->symbols, address);

	if (!symbol && !target)
		target = plt_target_by_segments(binary->elf, &binary->dynamic, address);
	if (target) {
		cleanup_free char *name = demangle(target);

		return must_format("%s@plt", name);
	}
	symbol = symbol ?: mini_debug_symbol_at(binary, address);
	return symbol ? demangle(symbol->name) : NULL;
}

size_t binary_sources_at(struct binary *binary, struct binary *alt, uint64_t address,
			 struct source_level levels[MAX_SOURCE_LEVELS])
{
	if (!binary->has_read_lines)
		binary->lines = lines_new(binary->elf, alt ? alt->elf : NULL);
	binary->has_read_lines = true;

	size_t count = binary->lines ? lines_find(binary->lines, address, levels) : 0;

	if (count)
		return count;
	*levels = (struct source_level){};
	return go_table_find_line(&binary->go, address, &levels->path, &levels->line);
}
