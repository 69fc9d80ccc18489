#include "symbols/plt.h"

#include "symbols/elf_sections.h"

#define X86_STUB_ALIGNMENT 8

#define ARM_BTI_C 0xd503245f
#define ARM_BR_X17 0xd61f0220
/* adrp, ldr, add, perhaps autia1716, br */
#define ARM_STUB_LENGTH 5

/* Steps over an instruction of `length` bytes, if it starts with `opcode`. */
static bool skip(const struct plt_code *code, size_t *at, const char *opcode, size_t length)
{
	if (*at + length > code->size || memcmp(code->bytes + *at, opcode, strlen(opcode)) != 0)
		return false;
	*at += length;
	return true;
}

/* 0 outside the code. */
static uint32_t word_at(const struct plt_code *code, size_t at)
{
	uint32_t word = 0;

	if (at < code->size && code->size - at >= sizeof(word))
		memcpy(&word, code->bytes + at, sizeof(word));
	return word;
}

static uint64_t x86_slot_of_stub(const struct plt_code *code, size_t at, size_t wanted)
{
	skip(code, &at, "\xf3\x0f\x1e\xfa", 4); /* endbr64 */
	skip(code, &at, "\x41\xbb", 6);		/* mov $index, %r11d */
	skip(code, &at, "\xf2", 1);		/* bnd */
	if (!skip(code, &at, "\xff\x25", 6))	/* jmp *slot(%rip) */
		return 0;

	uint64_t slot = code->address + at + (int32_t)word_at(code, at - 4);

	if (skip(code, &at, "\x68", 5))	    /* push $index */
		skip(code, &at, "\xe9", 5); /* jmp resolver */
	return wanted < at ? slot : 0;
}

static uint64_t x86_slot(const struct plt_code *code, size_t wanted)
{
	size_t start = wanted - wanted % X86_STUB_ALIGNMENT;
	uint64_t slot = x86_slot_of_stub(code, start, wanted);

	return slot || !start ? slot : x86_slot_of_stub(code, start - X86_STUB_ALIGNMENT, wanted);
}

static uint64_t arm_slot_of_stub(const struct plt_code *code, size_t at)
{
	uint32_t adrp = word_at(code, at), ldr = word_at(code, at + 4);

	/* adrp x16, page; ldr x17, [x16, offset] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	int64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3);

	if (pages & 1 << 20)
		pages -= 1 << 21;
	return ((code->address + at) & ~UINT64_C(0xfff)) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
}

static uint64_t arm_slot(const struct plt_code *code, size_t wanted)
{
	size_t at = wanted - wanted % 4;

	if (word_at(code, at) == ARM_BTI_C)
		return arm_slot_of_stub(code, at + 4);
	for (int steps = 0; steps < ARM_STUB_LENGTH; steps++, at -= 4) {
		uint64_t slot = arm_slot_of_stub(code, at);

		if (slot || !at || word_at(code, at - 4) == ARM_BR_X17)
			return slot;
	}
	return 0;
}

uint64_t plt_slot_at(const struct plt_code *code, uint64_t address)
{
	if (address < code->address || address - code->address >= code->size)
		return 0;
	if (code->machine == EM_X86_64)
		return x86_slot(code, address - code->address);
	return code->machine == EM_AARCH64 ? arm_slot(code, address - code->address) : 0;
}

struct plt plt_find(Elf *elf)
{
	static const char *const names[PLT_SECTION_COUNT] = { ".plt", ".plt.sec", ".plt.got",
							      ".iplt" };
	struct plt plt = {};
	GElf_Ehdr file;
	GElf_Shdr header;

	for (size_t i = 0; i < PLT_SECTION_COUNT && gelf_getehdr(elf, &file); i++) {
		Elf_Data *data = elf_getdata(elf_section_named(elf, names[i], &header), NULL);

		if (data && data->d_buf)
			plt.sections[i] = (struct plt_code){ file.e_machine, header.sh_addr,
							     data->d_buf, data->d_size };
	}
	return plt;
}

static uint64_t find_slot(const struct plt *plt, uint64_t address)
{
	uint64_t slot = 0;

	for (size_t i = 0; !slot && i < PLT_SECTION_COUNT; i++)
		slot = plt_slot_at(&plt->sections[i], address);
	return slot;
}

static const char *target_of(Elf *elf, struct symbol_table *own, size_t symbols_index,
			     const GElf_Rela *relocation)
{
	Elf_Scn *symbols = elf_getscn(elf, symbols_index);
	GElf_Shdr header;
	GElf_Sym symbol;

	/* An indirect function of this file: the addend is its own symbol's address. */
	if (!GELF_R_SYM(relocation->r_info)) {
		const struct symbol *found = symbol_table_find(own, relocation->r_addend);

		return found && found->start == (uint64_t)relocation->r_addend ? found->name : NULL;
	}
	if (!gelf_getshdr(symbols, &header) ||
	    !gelf_getsym(elf_getdata(symbols, NULL), GELF_R_SYM(relocation->r_info), &symbol))
		return NULL;

	const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);

	return name && *name ? name : NULL;
}

const char *plt_target_at(Elf *elf, const struct plt *plt, struct symbol_table *own,
			  uint64_t address)
{
	static const char *const sections[] = { ".rela.plt", ".rela.iplt", ".rela.dyn" };
	uint64_t slot = find_slot(plt, address);
	GElf_Shdr header;
	GElf_Rela relocation;

	for (size_t i = 0; slot && i < COUNT_OF(sections); i++) {
		Elf_Data *data = elf_getdata(elf_section_named(elf, sections[i], &header), NULL);

		for (int j = 0; data && gelf_getrela(data, j, &relocation); j++)
			if (relocation.r_offset == slot)
				return target_of(elf, own, header.sh_link, &relocation);
	}
	return NULL;
}

static uint64_t find_slot_in_segments(Elf *elf, uint64_t address)
{
	GElf_Ehdr file;
	GElf_Phdr segment;
	uint64_t slot = 0;

	for (int i = 0; !slot && gelf_getehdr(elf, &file) && gelf_getphdr(elf, i, &segment); i++) {
		const uint8_t *bytes =
			segment.p_type == PT_LOAD && segment.p_flags & PF_X
				? elf_bytes_at(elf, segment.p_vaddr, segment.p_filesz)
				: NULL;

		if (bytes)
			slot = plt_slot_at(&(struct plt_code){ file.e_machine, segment.p_vaddr,
							       bytes, segment.p_filesz },
					   address);
	}
	return slot;
}

const char *plt_target_by_segments(Elf *elf, const struct dynamic_tables *dynamic, uint64_t address)
{
	uint64_t slot = dynamic->plt_relocations ? find_slot_in_segments(elf, address) : 0;
	GElf_Rela relocation;
	GElf_Sym symbol;

	for (int i = 0; slot && gelf_getrela(dynamic->plt_relocations, i, &relocation); i++)
		if (relocation.r_offset == slot &&
		    gelf_getsym(dynamic->symbols, GELF_R_SYM(relocation.r_info), &symbol))
			return dynamic_tables_name(dynamic, &symbol);
	return NULL;
}
