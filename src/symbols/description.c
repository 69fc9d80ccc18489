#include "symbols/description.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "symbols/elf_sections.h"

/* A few seconds' worth, well within the worker's deadline. */
#define MAX_CRC_SIZE (INT64_C(2) << 30)

static void spell_build_id(char *text, const unsigned char *bytes, ssize_t size)
{
	for (ssize_t i = 0; i < size && size <= MAX_BUILD_ID_SIZE; i++)
		sprintf(text + i * 2, "%02x", bytes[i]);
}

static bool has_section(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return elf_section_named(elf, name, &header) && header.sh_size;
}

/* libdw would unpack all of the DWARF before it told this. */
static void read_alt_link(struct description *description, Elf *elf)
{
	const Elf_Data *link = elf_section_bytes(elf, ".gnu_debugaltlink");
	size_t length = link ? strnlen(link->d_buf, link->d_size) : 0;

	if (!link || length == link->d_size)
		return;
	if (length < sizeof(description->alt_path))
		memcpy(description->alt_path, link->d_buf, length);
	spell_build_id(description->alt_build_id, (const unsigned char *)link->d_buf + length + 1,
		       link->d_size - length - 1);
}

void description_read(struct description *description, Elf *elf)
{
	const void *build_id = NULL;
	ssize_t size = dwelf_elf_gnu_build_id(elf, &build_id);
	GElf_Shdr text;

	memset(description, 0, sizeof(*description));
	spell_build_id(description->build_id, build_id, size);
	if (elf_section_listed(elf, ".text", &text)) {
		description->text_address = text.sh_addr;
		description->text_size = text.sh_size;
	}
	description->has_symbols = has_section(elf, ".symtab");
	description->has_lines =
		has_section(elf, ".debug_line") || has_section(elf, ".zdebug_line");
	snprintf(description->link, sizeof(description->link), "%s",
		 dwelf_elf_gnu_debuglink(elf, &description->link_crc) ?: "");
	read_alt_link(description, elf);
}

int description_crc(int fd, uint32_t *crc)
{
	unsigned char block[65536];
	ssize_t size;

	if (lseek(fd, 0, SEEK_END) > MAX_CRC_SIZE)
		return -EFBIG;
	*crc = 0;
	for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		*crc = crc32(*crc, block, size);
	return size < 0 ? -errno : 0;
}

static void sanitize_build_id(char text[BUILD_ID_TEXT_SIZE])
{
	text[BUILD_ID_TEXT_SIZE - 1] = '\0';
	/* A path takes two digits for the directory, and the rest for the name. */
	if (text[strspn(text, "0123456789abcdef")] || strlen(text) < 4)
		*text = '\0';
}

void description_sanitize(struct description *description)
{
	sanitize_build_id(description->build_id);
	sanitize_build_id(description->alt_build_id);
	description->alt_path[sizeof(description->alt_path) - 1] = '\0';
	description->link[sizeof(description->link) - 1] = '\0';
	if (strchr(description->link, '/'))
		*description->link = '\0';
}
