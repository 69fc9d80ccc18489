/* An ELF image, with every question that the worker can be asked about one. */
#include <gelf.h>
#include <zlib.h>

#include "scripts/runtimes.h"
#include "scripts/shared/entry.h"
#include "symbols/binary.h"
#include "tests/fuzz/fuzz.h"
#include "unwind/rule_source.h"
#include "unwind/step.h"

#define PLACES 96

/* Every register points into one page, whose words do too. */
static void take_step(const struct rule *rule)
{
	static struct stack_copy *copy;
	const uint64_t page = 0x7000, middle = page + CODE_PAGE_SIZE / 2;

	if (!copy) {
		copy = must(calloc(1, sizeof(*copy) + sizeof(*copy->pages)));
		copy->page_count = 1;
		copy->pages->address = page;
		copy->cursor.known = UINT64_MAX;
		for (size_t at = 0; at < CODE_PAGE_SIZE; at += sizeof(middle))
			memcpy(copy->pages->bytes + at, &middle, sizeof(middle));
		for (int number = 0; number < REGISTER_COUNT; number++)
			copy->cursor.registers[number] = middle;
	}

	struct cursor cursor = copy->cursor;

	step_to_caller(&cursor, rule, copy);
}

static void ask_about(struct binary *binary, struct rule_source *rules, uint64_t offset)
{
	struct source_level levels[MAX_SOURCE_LEVELS];
	uint64_t address;
	struct rule rule;

	rule_source_find(rules, offset, &rule);
	assert(rule.count <= MAX_RULE_OPERATIONS && rule.kind <= RULE_AFTER_CLONE);
	take_step(&rule);
	if (!binary_address_of(binary, offset, &address))
		return;
	free(binary_function_at(binary, address));
	for (size_t count = binary_sources_at(binary, NULL, address, levels); count--;) {
		touch(levels[count].function);
		touch(levels[count].path);
		touch(levels[count].directory);
	}
}

static void check_page(struct rule_source *rules, uint64_t offset)
{
	struct unwind_row rows[PAGE_ROWS];

	rule_source_fill_page(rules, offset - offset % CODE_PAGE_SIZE, rows);
	/* The kernel searches them by halves. */
	assert(rows[0].start == 0);
	for (size_t i = 1; i < PAGE_ROWS; i++)
		assert(rows[i - 1].start <= rows[i].start);
}

static void ask_about_code(struct binary *binary, const GElf_Phdr *code, bool wants_page)
{
	struct rule_source *rules = rule_source_new(binary);

	for (uint64_t place = 0; place <= PLACES; place++)
		ask_about(binary, rules, code->p_offset + (code->p_filesz / PLACES + 1) * place);
	if (wants_page)
		check_page(rules, code->p_offset);
	rule_source_free(rules);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_free char *image = exact_copy(data, size);
	struct description description;
	struct script_program program;
	GElf_Phdr segment;

	elf_version(EV_CURRENT);

	struct binary *binary = binary_new(elf_memory(image, size));

	if (!binary)
		return 0;
	script_recognise(binary, &program);
	for (uint64_t address = CODE_PAGE_SIZE / 2; address < 2ULL * CODE_PAGE_SIZE; address += 700)
		script_set_entry(binary, address, &program);
	binary_describe(binary, &description);
	description_sanitize(&description);
	/* These become parts of paths on the host. */
	assert(!strchr(description.link, '/') && !strpbrk(description.build_id, "./"));
	for (int i = 0; gelf_getphdr(binary_elf(binary), i, &segment); i++) {
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X) {
			/* A page takes longer than all the rest, so only some inputs fill one. */
			ask_about_code(binary, &segment, crc32_z(0, data, size) % 8 == 0);
			break;
		}
	}
	binary_free(binary);
	return 0;
}
