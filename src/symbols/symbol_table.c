#include "symbols/symbol_table.h"

#include <gelf.h>
#include <sys/param.h>

#define MAX_ENTRY_STUB_SIZE 64

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size, const char *name,
		      int rank)
{
	if (!name || !*name || start + size <= start)
		return;
	*array_add(&table->symbols) =
		(struct symbol){ .start = start, .end = start + size, .name = name, .rank = rank };
	table->is_sorted = false;
}

/* The name that the programmer wrote: "read" before "__read" and "__libc_read". */
static int rank_of(const char *name, const GElf_Sym *symbol)
{
	int underscores = MIN(strspn(name, "_"), 3);

	return (3 - underscores) * 2 + (GELF_ST_BIND(symbol->st_info) != STB_LOCAL);
}

/*
 * glibc's loader begins at a label with no size. That it is local shows that no local symbol was
 * stripped, so the next one is where it ends.
 */
static uint64_t size_of_entry_stub(Elf_Data *symbols, uint64_t start)
{
	uint64_t size = UINT64_MAX;
	GElf_Sym next;

	for (int i = 0; gelf_getsym(symbols, i, &next); i++)
		if (next.st_value > start)
			size = MIN(size, next.st_value - start);
	return size <= MAX_ENTRY_STUB_SIZE ? size : 0;
}

static bool may_be_code(const GElf_Sym *symbol)
{
	int type = GELF_ST_TYPE(symbol->st_info);

	/* Hand-written assembly often gives a size and no type. */
	return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
	       (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

void symbol_table_add_dynamic(struct symbol_table *table, const struct dynamic_tables *dynamic)
{
	GElf_Sym symbol;

	for (int i = 0; gelf_getsym(dynamic->symbols, i, &symbol); i++) {
		const char *name = dynamic_tables_name(dynamic, &symbol);

		if (name && may_be_code(&symbol))
			symbol_table_add(table, symbol.st_value, symbol.st_size, name,
					 rank_of(name, &symbol));
	}
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section, size_t names)
{
	Elf_Data *data = elf_getdata(section, NULL);
	bool has_entry_stub = false;
	GElf_Sym symbol;

	for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
		const char *name =
			may_be_code(&symbol) ? elf_strptr(elf, names, symbol.st_name) : NULL;

		if (!name)
			continue;
		if (!has_entry_stub && !symbol.st_size &&
		    GELF_ST_BIND(symbol.st_info) == STB_LOCAL && strcmp(name, "_start") == 0) {
			symbol.st_size = size_of_entry_stub(data, symbol.st_value);
			has_entry_stub = true;
		}
		symbol_table_add(table, symbol.st_value, symbol.st_size, name,
				 rank_of(name, &symbol));
	}
}

bool symbol_table_add_elf(struct symbol_table *table, Elf *elf)
{
	bool has_full = false, has_dynamic = false;
	GElf_Shdr header;

	/* One of each, so that a file cannot multiply the work by listing a table many times. */
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) ||
		    (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;

		bool *seen = header.sh_type == SHT_SYMTAB ? &has_full : &has_dynamic;

		if (!*seen)
			add_section(table, elf, section, header.sh_link);
		*seen = true;
	}
	return has_full;
}

/* A search goes backwards, so the best of a kind comes last. */
static int compare_symbols(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return compare_numbers(a->start, b->start) ?:
		       compare_numbers(b->end, a->end) ?:
		       a->rank - b->rank		?:
							   strncmp(b->name, a->name, 256);
}

static void sort(struct symbol_table *table)
{
	uint64_t reach = 0;

	array_sort(&table->symbols, compare_symbols);
	array_for_each(symbol, &table->symbols)
		symbol->reach = reach = MAX(reach, symbol->end);
	table->is_sorted = true;
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	if (!table->is_sorted)
		sort(table);
	for (size_t i = array_count_up_to(&table->symbols, start, address);
	     i > 0 && table->symbols.items[i - 1].reach > address; i--)
		if (table->symbols.items[i - 1].end > address)
			return &table->symbols.items[i - 1];
	return NULL;
}

void symbol_table_release(struct symbol_table *table)
{
	array_free(&table->symbols);
}
