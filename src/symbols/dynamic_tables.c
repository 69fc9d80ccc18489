#include "symbols/dynamic_tables.h"

#include <stdbool.h>
#include <string.h>
#include <sys/param.h>

#include "symbols/elf_sections.h"

/* A million symbols. A larger table is taken to be a sparse file's, and is not read. */
#define MAX_TABLE_SIZE (24 << 20)
#define MAX_NAMES_SIZE (256 << 20)

struct gnu_hash_header {
	uint32_t bucket_count, first_hashed, filter_words, filter_shift;
};

static Elf_Data *table_at(Elf *elf, uint64_t address, uint64_t size, Elf_Type type)
{
	const uint8_t *bytes =
		address && size && size <= MAX_TABLE_SIZE ? elf_bytes_at(elf, address, size) : NULL;

	return bytes ? elf_getdata_rawchunk(elf, bytes - (const uint8_t *)elf_rawfile(elf, NULL),
					    size, type)
		     : NULL;
}

/* 0 if there is no such entry. */
static uint64_t value_of(Elf_Data *entries, int64_t tag)
{
	GElf_Dyn entry;

	for (int i = 0; gelf_getdyn(entries, i, &entry) && entry.d_tag != DT_NULL; i++)
		if (entry.d_tag == tag)
			return entry.d_un.d_val;
	return 0;
}

static bool read_at(Elf *elf, uint64_t address, void *value, size_t size)
{
	const uint8_t *bytes = elf_bytes_at(elf, address, size);

	return bytes && memcpy(value, bytes, size);
}

/* The last symbol ends the chain of the bucket that starts last. */
static uint64_t count_by_gnu_hash(Elf *elf, uint64_t address)
{
	struct gnu_hash_header header;
	uint32_t last = 0, hash;

	if (!read_at(elf, address, &header, sizeof(header)))
		return 0;
	address += sizeof(header) + gelf_fsize(elf, ELF_T_ADDR, header.filter_words, EV_CURRENT);

	const Elf_Data *buckets =
		table_at(elf, address, header.bucket_count * sizeof(hash), ELF_T_WORD);

	for (size_t i = 0; buckets && i < header.bucket_count; i++)
		last = MAX(last, ((const uint32_t *)buckets->d_buf)[i]);
	if (last < header.first_hashed)
		return header.first_hashed;
	address += header.bucket_count * sizeof(hash);
	for (; last < MAX_TABLE_SIZE / sizeof(Elf64_Sym) &&
	       read_at(elf, address + (last - header.first_hashed) * sizeof(hash), &hash,
		       sizeof(hash));
	     last++)
		if (hash & 1)
			return last + 1;
	return 0;
}

/* No entry gives it, but each kind of hash table implies it. */
static uint64_t count_symbols(Elf *elf, Elf_Data *entries)
{
	uint64_t hash = value_of(entries, DT_HASH), gnu_hash = value_of(entries, DT_GNU_HASH);
	uint32_t chain_count;

	if (hash && read_at(elf, hash + sizeof(uint32_t), &chain_count, sizeof(chain_count)))
		return chain_count;
	return gnu_hash ? count_by_gnu_hash(elf, gnu_hash) : 0;
}

static Elf_Data *find_entries(Elf *elf)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_DYNAMIC)
			return table_at(elf, segment.p_vaddr, segment.p_filesz, ELF_T_DYN);
	return NULL;
}

struct dynamic_tables dynamic_tables_find(Elf *elf)
{
	Elf_Data *entries = find_entries(elf);
	uint64_t names_size = value_of(entries, DT_STRSZ);
	const uint8_t *names = elf_bytes_at(elf, value_of(entries, DT_STRTAB), names_size);

	/* With that last byte, every name has an end. */
	if (!names || !names_size || names_size > MAX_NAMES_SIZE || names[names_size - 1])
		return (struct dynamic_tables){};
	return (struct dynamic_tables){
		.symbols = table_at(
			elf, value_of(entries, DT_SYMTAB),
			gelf_fsize(elf, ELF_T_SYM, count_symbols(elf, entries), EV_CURRENT),
			ELF_T_SYM),
		.plt_relocations = value_of(entries, DT_PLTREL) == DT_RELA
					   ? table_at(elf, value_of(entries, DT_JMPREL),
						      value_of(entries, DT_PLTRELSZ), ELF_T_RELA)
					   : NULL,
		.names = (const char *)names,
		.names_size = names_size,
	};
}

const char *dynamic_tables_name(const struct dynamic_tables *tables, const GElf_Sym *symbol)
{
	return symbol->st_name < tables->names_size && tables->names[symbol->st_name]
		       ? tables->names + symbol->st_name
		       : NULL;
}
