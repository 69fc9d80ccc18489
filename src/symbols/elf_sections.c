#include "symbols/elf_sections.h"

#include <string.h>

Elf_Scn *elf_section_listed(Elf *elf, const char *name, GElf_Shdr *header)
{
	size_t names;

	if (elf_getshdrstrndx(elf, &names) < 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, header) &&
		    strcmp(elf_strptr(elf, names, header->sh_name) ?: "", name) == 0)
			return section;
	return NULL;
}

Elf_Scn *elf_section_named(Elf *elf, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = elf_section_listed(elf, name, header);

	return section && header->sh_type != SHT_NOBITS ? section : NULL;
}

Elf_Data *elf_section_bytes(Elf *elf, const char *name)
{
	GElf_Shdr header;
	Elf_Data *data = elf_getdata(elf_section_named(elf, name, &header), NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

const uint8_t *elf_bytes_at(Elf *elf, uint64_t address, uint64_t size)
{
	size_t file_size;
	const char *file = elf_rawfile(elf, &file_size);
	GElf_Phdr segment;

	for (int i = 0; file && gelf_getphdr(elf, i, &segment); i++) {
		uint64_t inside = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && segment.p_offset <= file_size &&
		    segment.p_filesz <= file_size - segment.p_offset && inside < segment.p_filesz &&
		    size <= segment.p_filesz - inside)
			return (const uint8_t *)file + segment.p_offset + inside;
	}
	return NULL;
}
