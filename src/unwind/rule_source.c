#include "unwind/rule_source.h"

#include <sys/param.h>

#include "base/parse.h"
#include "symbols/elf_sections.h"
#include "unwind/arm64_rules.h"
#include "unwind/cfi.h"
#include "unwind/flow_rules.h"
#include "unwind/go_rules.h"

/* From the system call in glibc's clone() and clone3() to the parent's return. */
#define CLONE_TAIL_SIZE 10
#define V8_NAMESPACE "_ZN2v88internal"
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define SYSTEM_CALL "\x0f\x05"
/* syscall; test %eax, %eax; jne */
#define MUSL_CLONE SYSTEM_CALL "\x85\xc0\x75"
#define CLEAR_FP "\x31\xed"
/* What glibc's makecontext() has a function return to. It goes on to the next context. */
#define CONTEXT_END \
	(UNWIND_X86 ? "\x48\x89\xdc\x48\x8b\x3c\x24" : "\x1f\x20\x03\xd5\xe0\x03\x13\xaa")

static const char *const stub_sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };

struct rule_source {
	struct binary *binary;
	Elf *elf;
	Dwarf_CFI *eh_frame;
	Dwarf *dwarf; /* only for a .debug_frame */
	GElf_Shdr stubs[COUNT_OF(stub_sections)];
	GElf_Shdr init, fini, init_array, fini_array;
	uint64_t entry;
	bool has_v8;
	struct flow_rules followed;
};

/* All zeros if there is none. */
static GElf_Shdr section_header(Elf *elf, const char *name)
{
	GElf_Shdr header;

	return elf_section_named(elf, name, &header) ? header : (GElf_Shdr){};
}

static uint64_t end_of_known(void *source, uint64_t address);

struct rule_source *rule_source_new(struct binary *binary)
{
	struct rule_source *source = must_new(struct rule_source);
	Elf *elf = binary_elf(binary);
	GElf_Ehdr header;

	source->binary = binary;
	source->elf = elf;
	source->followed = (struct flow_rules){ binary, end_of_known, .context = source };
	source->eh_frame = dwarf_getcfi_elf(elf);
	source->has_v8 = binary_has_dynamic_name(binary, V8_NAMESPACE);
	if (section_header(elf, ".debug_frame").sh_size && !binary_go_table(binary)->function_count)
		source->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	for (size_t i = 0; i < COUNT_OF(stub_sections); i++)
		source->stubs[i] = section_header(elf, stub_sections[i]);
	source->init = section_header(elf, ".init");
	source->fini = section_header(elf, ".fini");
	source->init_array = section_header(elf, ".init_array");
	source->fini_array = section_header(elf, ".fini_array");
	source->entry = gelf_getehdr(elf, &header) ? header.e_entry : 0;
	return source;
}

void rule_source_free(struct rule_source *source)
{
	if (!source)
		return;
	if (source->eh_frame)
		dwarf_cfi_end(source->eh_frame);
	dwarf_end(source->dwarf);
	flow_rules_release(&source->followed);
	free(source);
}

static bool has_code(const struct rule_source *source, uint64_t address, const char *code)
{
	const uint8_t *bytes = elf_bytes_at(source->elf, address, strlen(code));

	return bytes && memcmp(bytes, code, strlen(code)) == 0;
}

static void set_nothing_pushed(struct rule *rule)
{
	rule_set_simple(rule, REGISTER_SP, UNWIND_X86 ? WORD_SIZE : 0, 0,
			UNWIND_X86 ? -WORD_SIZE : 0);
}

/* Each of these returns the address up to which its rule holds, or 0 if it has none. */
typedef uint64_t rule_finder(struct rule_source *source, uint64_t address, struct rule *rule);

static uint64_t find_in_go(struct rule_source *source, uint64_t address, struct rule *rule)
{
	return go_find_rule(binary_go_table(source->binary), source->binary, address, rule);
}

static uint64_t find_in_cfi(struct rule_source *source, uint64_t address, struct rule *rule)
{
	return cfi_find_rule(source->eh_frame, address, rule)
		       ?: cfi_find_rule(source->dwarf ? dwarf_getcfi(source->dwarf) : NULL, address,
					rule);
}

/* Only some linkers describe their PLT. A stub pushes nothing until it falls into lazy binding. */
static uint64_t find_in_stubs(struct rule_source *source, uint64_t address, struct rule *rule)
{
	for (size_t i = 0; i < COUNT_OF(stub_sections); i++) {
		const GElf_Shdr *section = &source->stubs[i];
		uint64_t inside = address - section->sh_addr, entry = address - inside % STUB_SIZE;

		if (inside >= section->sh_size)
			continue;
		if (!UNWIND_X86)
			return arm64_find_in_stubs(source->elf, section, address, rule);
		if (i > 0) {
			set_nothing_pushed(rule);
			return section->sh_addr + section->sh_size;
		}

		uint64_t first = entry + (has_code(source, entry, ENDBR64) ? strlen(ENDBR64) : 0);
		/* All stubs go on there, after their push. */
		bool is_head = has_code(source, first, "\xff\x35");
		int pushed = 0;

		if (is_head)
			pushed = address > first ? 2 : 1;
		else if (has_code(source, first, "\x68"))
			pushed = address > first;
		else if (has_code(source, first, "\xff\x25"))
			pushed = address > first + 6 && has_code(source, first + 6, "\x68");
		else if (!has_code(source, first, "\x41\xbb")) /* mold's, which passes a register */
			return 0;
		rule_set_simple(rule, REGISTER_SP, (pushed + 1) * (int64_t)WORD_SIZE, 0,
				-WORD_SIZE);
		if (address % STUB_SIZE == inside % STUB_SIZE && !is_head)
			rule->kind = RULE_STUB;
		return address + 1;
	}
	return 0;
}

/*
 * A new thread comes out of its parent's system call, and clears %ebp just after the two part.
 * glibc ends its rules before that call, since they are wrong for the new thread.
 */
static uint64_t find_after_clone(struct rule_source *source, uint64_t address, struct rule *rule)
{
	const uint8_t *code =
		elf_bytes_at(source->elf, address - CLONE_TAIL_SIZE, CLONE_TAIL_SIZE + 2);

	for (int back = 0; UNWIND_X86 && code && back <= CLONE_TAIL_SIZE; back++) {
		uint64_t call = address - back;

		if (memcmp(code + CLONE_TAIL_SIZE - back, SYSTEM_CALL, 2) != 0)
			continue;
		if (back < (int)strlen(MUSL_CLONE) + 1 && has_code(source, call, MUSL_CLONE) &&
		    has_code(source, call + strlen(MUSL_CLONE) + 1, CLEAR_FP))
			flow_rules_find(&source->followed, call, rule);
		else if (find_in_cfi(source, call - 1, rule) != call)
			continue;
		if (rule->kind == RULE_CALL) {
			rule->kind = RULE_AFTER_CLONE;
			return address + 1;
		}
	}
	return 0;
}

/* A handler's return address is looked up in the byte before, and the call's in the one after. */
static uint64_t find_in_trampoline(struct rule_source *source, uint64_t address, struct rule *rule)
{
	static const char trampoline[] = "\x48\xc7\xc0\x0f\0\0\0" SYSTEM_CALL;
	size_t size = sizeof(trampoline) - 1;

	if (!UNWIND_X86)
		return arm64_find_in_trampoline(source->elf, address, rule);

	const uint8_t *code = elf_bytes_at(source->elf, address - size, 2 * size + 1);

	if (!code || !memmem(code, 2 * size + 1, trampoline, size))
		return 0;
	rule_set_signal(rule, 0);
	return address + 1;
}

static bool is_in_pointers(const struct rule_source *source, const GElf_Shdr *section,
			   uint64_t address)
{
	const uint8_t *pointers = elf_bytes_at(source->elf, section->sh_addr, section->sh_size);

	/* The compiler's own, which have no rules, come first. */
	return pointers && section->sh_size >= sizeof(address) &&
	       memcmp(pointers, &address, sizeof(address)) == 0;
}

/*
 * Nothing has been pushed at a function's first instruction. That is where a short process meets
 * page faults in the start-up code, which has no rules.
 */
static uint64_t find_at_function_start(struct rule_source *source, uint64_t address,
				       struct rule *rule)
{
	const struct symbol *function = binary_symbol_at(source->binary, address);

	if (address == source->entry ||
	    !((function && function->start == address) || address == source->init.sh_addr ||
	      address == source->fini.sh_addr ||
	      is_in_pointers(source, &source->init_array, address) ||
	      is_in_pointers(source, &source->fini_array, address)))
		return 0;
	set_nothing_pushed(rule);
	return address + 1;
}

/* Nothing called such code, so the byte before it may be padding or another function's last. */
static uint64_t find_before_context_end(struct rule_source *source, uint64_t address,
					struct rule *rule)
{
	uint64_t next =
		address + 1 + (has_code(source, address + 1, ENDBR64) ? strlen(ENDBR64) : 0);

	if (!has_code(source, next, CONTEXT_END))
		return 0;
	rule->kind = RULE_FIRST_FRAME;
	rule->count = 0;
	return address + 1;
}

/* A fiber of Boost.Context, which PHP uses, starts at the end of this function. */
static uint64_t find_at_fiber_start(struct rule_source *source, uint64_t address, struct rule *rule)
{
	const struct symbol *function = binary_symbol_at(source->binary, address);

	if (!function || strcmp(function->name, "make_fcontext") != 0)
		return find_before_context_end(source, address, rule);
	rule->kind = RULE_FIRST_FRAME;
	rule->count = 0;
	return function->end;
}

/* Anywhere else the register may hold anything, and following it would invent frames. */
static uint64_t find_frame_pointer(struct rule_source *source, uint64_t address, struct rule *rule)
{
	const struct symbol *function = binary_symbol_at(source->binary, address);

	rule->kind = RULE_FRAME_POINTER;
	rule->count = 0;
	if (!function)
		return source->has_v8 ? address + 1 : 0;

	uint64_t first = function->start +
			 (has_code(source, function->start, ENDBR64) ? strlen(ENDBR64) : 0);

	if (after_prefix(function->name, "Builtins_") ||
	    has_code(source, first, "\x55\x48\x89\xe5"))
		return function->end;
	return 0;
}

static uint64_t end_of_known(void *source, uint64_t address)
{
	struct rule rule;

	return find_in_go(source, address, &rule) ?: find_in_cfi(source, address, &rule);
}

/* For one byte only, since a table may have the next. */
static uint64_t find_by_instructions(struct rule_source *source, uint64_t address,
				     struct rule *rule)
{
	flow_rules_find(&source->followed, address, rule);
	return address + 1;
}

/* Returns how many bytes the rule holds for. */
static uint64_t find(struct rule_source *source, uint64_t offset, struct rule *rule)
{
	static rule_finder *const finders[] = { find_in_go,	     find_in_stubs,
						find_in_cfi,	     find_after_clone,
						find_in_trampoline,  find_at_function_start,
						find_at_fiber_start, find_frame_pointer,
						find_by_instructions };
	uint64_t address, end = 0;

	if (binary_address_of(source->binary, offset, &address))
		for (size_t i = 0; !end && i < COUNT_OF(finders); i++)
			end = finders[i](source, address, rule);
	if (!UNWIND_X86 && end && rule->kind == RULE_CALL)
		end = arm64_correct(source->elf, address, end, rule);
	if (end && end > address)
		return end - address;
	rule->kind = RULE_NONE;
	rule->count = 0;
	return 1;
}

void rule_source_find(struct rule_source *source, uint64_t offset, struct rule *rule)
{
	find(source, offset, rule);
}

void rule_source_fill_page(struct rule_source *source, uint64_t page_offset,
			   struct unwind_row rows[PAGE_ROWS])
{
	struct unwind_row previous = {};
	size_t count = 0;
	struct rule rule;

	for (uint64_t at = 0, length; at < CODE_PAGE_SIZE && count < PAGE_ROWS;
	     at += MIN(length, CODE_PAGE_SIZE)) {
		length = find(source, page_offset + at, &rule);

		struct unwind_row row = rule_as_row(&rule);

		if (count && memcmp(&row, &previous, sizeof(row)) == 0)
			continue;
		previous = row;
		/* What does not fit is left to user space. */
		if (count == PAGE_ROWS - 1)
			row.kind = ROW_ASK;
		row.start = at;
		rows[count++] = row;
	}
	for (; count < PAGE_ROWS; count++)
		rows[count] = rows[count - 1];
}
