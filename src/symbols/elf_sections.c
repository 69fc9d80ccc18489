#include "symbols/elf_sections.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MAX_HOLES_SIZE (32 << 20)
#define MIN_CHECKED_SIZE (1 << 20)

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

static uint64_t size_of_holes(int fd, uint64_t start, uint64_t size)
{
	off_t file_size = lseek(fd, 0, SEEK_END), holes = 0;

	if (file_size < 0 || start >= (uint64_t)file_size)
		return 0;

	off_t end = start + MIN(size, file_size - start);

	for (off_t at = start; (at = lseek(fd, at, SEEK_HOLE)) >= 0 && at < end;) {
		off_t data = lseek(fd, at, SEEK_DATA);

		data = data <= at ? end : MIN(data, end);
		holes += data - at;
		at = data;
	}
	return holes;
}

/* A program's own arrays can be all zeros, and are never read. */
static bool is_data(Elf *elf, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(elf, &names) < 0 ? NULL : elf_strptr(elf, names, header->sh_name);

	return header->sh_type == SHT_PROGBITS && name &&
	       (strcmp(name, ".data") == 0 || strcmp(name, ".rodata") == 0);
}

bool elf_is_hollow(Elf *elf, int fd)
{
	uint64_t holes = 0;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL;
	     holes <= MAX_HOLES_SIZE && (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    header.sh_size >= MIN_CHECKED_SIZE && !is_data(elf, &header))
			holes += size_of_holes(fd, header.sh_offset, header.sh_size);
	return holes > MAX_HOLES_SIZE;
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
