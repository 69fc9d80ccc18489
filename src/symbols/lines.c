#include "symbols/lines.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <gelf.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/table.h"

#define MAX_NESTING 256

/* Code that belongs to a unit or a function. */
struct span {
	uint64_t start, end;
	Dwarf_Off die;
};

typedef ARRAY(struct span) span_list;

struct unit {
	span_list functions;
	/*
	 * A linker moves the functions that it discards to address 0, and leaves their lines. Below
	 * this address libdw mixes those up with the lines of real code.
	 */
	uint64_t discarded_end;
};

struct lines {
	Dwarf *dwarf, *alt;
	uint64_t code_start;
	/* From the units themselves: .debug_aranges is often absent or incomplete. */
	span_list unit_spans;
	struct table units; /* those that were asked about, by the offset of their DIE */
};

static uint64_t find_code_start(Elf *elf)
{
	uint64_t start = UINT64_MAX;
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_flags & SHF_EXECINSTR)
			start = MIN(start, header.sh_addr);
	return start;
}

/* Returns the furthest end of the ranges that were left out as discarded. */
static uint64_t add_spans(const struct lines *lines, span_list *spans, Dwarf_Die *die)
{
	Dwarf_Addr base, start, end, discarded_end = 0;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;) {
		if (start < lines->code_start)
			discarded_end = MAX(discarded_end, end);
		else if (start < end)
			*array_add(spans) = (struct span){ start, end, dwarf_dieoffset(die) };
	}
	return discarded_end;
}

/* A search takes the last. Of the copies of an inline function, linkers keep the first. */
static int compare_spans(const void *left, const void *right)
{
	const struct span *a = left, *b = right;

	return compare_numbers(a->start, b->start) ?: compare_numbers(b->die, a->die);
}

static bool find_die(const struct lines *lines, const span_list *spans, uint64_t address,
		     Dwarf_Die *die)
{
	size_t count = array_count_up_to(spans, start, address);

	return count && address < spans->items[count - 1].end &&
	       dwarf_offdie(lines->dwarf, spans->items[count - 1].die, die);
}

struct lines *lines_new(Elf *elf, Elf *alt)
{
	Dwarf *dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);

	if (!dwarf)
		return NULL;

	struct lines *lines = must_new(struct lines);
	Dwarf_Die die;
	uint8_t type;

	lines->dwarf = dwarf;
	lines->code_start = find_code_start(elf);
	lines->alt = alt ? dwarf_begin_elf(alt, DWARF_C_READ, NULL) : NULL;
	if (lines->alt)
		dwarf_setalt(dwarf, lines->alt);
	/* No skeleton units: without their .dwo, an inlined line would pass for its caller's. */
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL);)
		if (type == DW_UT_compile)
			add_spans(lines, &lines->unit_spans, &die);
	array_sort(&lines->unit_spans, compare_spans);
	return lines;
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	table_for_each(struct unit, unit, &lines->units)
		array_free(&unit->functions);
	table_clear(&lines->units);
	array_free(&lines->unit_spans);
	dwarf_end(lines->dwarf);
	dwarf_end(lines->alt);
	free(lines);
}

/* Functions sit in namespaces, in classes, and in other functions. */
static void add_functions(const struct lines *lines, struct unit *unit, Dwarf_Die *parent,
			  int nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(parent, &die) != 0)
		return;
	do {
		if (dwarf_tag(&die) == DW_TAG_subprogram) {
			uint64_t discarded_end = add_spans(lines, &unit->functions, &die);

			unit->discarded_end = MAX(unit->discarded_end, discarded_end);
		}
		add_functions(lines, unit, &die, nesting + 1);
	} while (dwarf_siblingof(&die, &die) == 0);
}

static const struct unit *unit_of(struct lines *lines, Dwarf_Die *die)
{
	Dwarf_Off offset = dwarf_dieoffset(die);
	struct unit *unit = table_find(&lines->units, &offset, sizeof(offset));

	if (!unit) {
		unit = table_add(&lines->units, &offset, sizeof(offset), sizeof(*unit));
		add_functions(lines, unit, die, 0);
		array_sort(&unit->functions, compare_spans);
	}
	return unit;
}

/* The inlined call at `address` that `scope` makes itself, in any of its blocks. */
static bool find_call(Dwarf_Die scope, uint64_t address, Dwarf_Die *call, int nesting)
{
	Dwarf_Die die;

	if (nesting == MAX_NESTING || dwarf_child(&scope, &die) != 0)
		return false;
	do {
		int tag = dwarf_tag(&die);

		if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&die, address) > 0) {
			*call = die;
			return true;
		}
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_try_block ||
		     tag == DW_TAG_catch_block) &&
		    find_call(die, address, call, nesting + 1))
			return true;
	} while (dwarf_siblingof(&die, &die) == 0);
	return false;
}

static const char *string_of(Dwarf_Die *die, int name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *function_of(Dwarf_Die *call)
{
	const char *mangled =
		string_of(call, DW_AT_linkage_name) ?: string_of(call, DW_AT_MIPS_linkage_name);

	return mangled ?: string_of(call, DW_AT_name);
}

static void place_at_call(struct source_level *level, Dwarf_Die *unit, Dwarf_Die *call)
{
	Dwarf_Attribute attribute;
	Dwarf_Word file, line;
	Dwarf_Files *files;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &file) != 0 ||
	    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &line) != 0 ||
	    dwarf_getsrcfiles(unit, &files, NULL) != 0)
		return;
	level->path = dwarf_filesrc(files, file, NULL, NULL);
	level->line = line;
}

static void place_at_address(struct source_level *level, Dwarf_Die *unit, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(unit, address);
	int line;

	if (!row || dwarf_lineno(row, &line) != 0)
		return;
	level->path = dwarf_linesrc(row, NULL, NULL);
	level->line = line;
}

size_t lines_find(struct lines *lines, uint64_t address,
		  struct source_level levels[MAX_SOURCE_LEVELS])
{
	Dwarf_Die unit_die, scope;
	size_t count = 1;

	if (!find_die(lines, &lines->unit_spans, address, &unit_die))
		return 0;

	const struct unit *unit = unit_of(lines, &unit_die);
	const char *directory = string_of(&unit_die, DW_AT_comp_dir);
	bool is_in_function = find_die(lines, &unit->functions, address, &scope);

	levels[0] = (struct source_level){ .directory = directory };
	while (is_in_function && find_call(scope, address, &scope, 0)) {
		place_at_call(&levels[count - 1], &unit_die, &scope);
		if (count == MAX_SOURCE_LEVELS)
			return count;
		levels[count++] = (struct source_level){ .function = function_of(&scope),
							 .directory = directory };
	}
	if (address >= unit->discarded_end)
		place_at_address(&levels[count - 1], &unit_die, address);
	return count > 1 || levels[0].path ? count : 0;
}
