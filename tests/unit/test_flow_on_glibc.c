/*
 * Holds the frames that are worked out from instructions against a library's own unwind data,
 * with no help from its symbols. Given paths, it only prints the figures for those files.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "symbols/elf_sections.h"
#include "tests/unit/unit.h"
#include "unwind/cfi.h"
#include "unwind/flow_rules.h"

struct tally {
	double agreed, doubted, wrong;
};

struct comparison {
	struct tally instructions, calls;
};

static uint64_t nothing_is_known(void *context, uint64_t address)
{
	(void)context, (void)address;
	return 0;
}

/* A table goes on naming a slot that has been popped, and may lag in naming one that is filled. */
static bool is_same_frame(struct unwind_row table, struct unwind_row by_sp, struct unwind_row by_fp,
			  bool is_call)
{
	struct unwind_row found = table.kind == ROW_FROM_FP && by_fp.kind ? by_fp : by_sp;
	bool is_same_fp = found.saved_fp == table.saved_fp ||
			  (!is_call && !(found.saved_fp && table.saved_fp));
	bool is_same_return = found.saved_return == table.saved_return ||
			      (!is_call && !(found.saved_return && table.saved_return));

	return found.kind == table.kind && found.base == table.base && is_same_fp && is_same_return;
}

static struct unwind_row row_of(int base, int32_t depth, const struct flow_frame *frame)
{
	struct rule rule;

	if (depth == FLOW_UNKNOWN)
		return (struct unwind_row){};
	rule_set_simple(&rule, base, depth, -frame->saved_fp, -frame->saved_return);
	return rule_as_row(&rule);
}

static void count(struct tally *tally, struct flow_rules *rules, uint64_t address,
		  struct unwind_row table, bool is_call)
{
	struct rule rule;

	flow_rules_find(rules, address, &rule);
	if (rule.kind == RULE_NONE) {
		tally->doubted++;
		return;
	}

	const struct flow_span *span =
		&rules->spans.items[array_count_up_to(&rules->spans, start, address) - 1];
	const struct flow_frame *frame =
		&span->rows
			 .items[array_count_up_to(&span->rows, offset, address - span->origin) - 1]
			 .frame;

	if (rule.kind == RULE_FIRST_FRAME
		    ? table.kind == ROW_FIRST_FRAME
		    : is_same_frame(table, rule_as_row(&rule),
				    row_of(REGISTER_FP, frame->fp, frame), is_call))
		tally->agreed++;
	else
		tally->wrong++;
}

static struct comparison compare(const char *path)
{
	const struct flow_machine *machine = UNWIND_X86 ? &x86_machine : &arm64_machine;
	cleanup_fd int fd = open(path, O_RDONLY);
	struct binary *binary = binary_new(elf_begin(fd, ELF_C_READ_MMAP, NULL));
	struct flow_rules rules = { binary, nothing_is_known, .ignores_symbols = true };
	struct comparison comparison = {};
	GElf_Shdr text;

	assert_non_null(binary);
	assert_non_null(elf_section_named(binary_elf(binary), ".text", &text));

	Dwarf_CFI *cfi = dwarf_getcfi_elf(binary_elf(binary));
	const uint8_t *code = elf_bytes_at(binary_elf(binary), text.sh_addr, text.sh_size);

	for (uint64_t at = 0, size; at < text.sh_size; at += size) {
		struct flow_instruction instruction = machine->decode(code + at, text.sh_size - at);
		struct rule rule;

		size = instruction.size;
		if (instruction.kind == FLOW_PADDING ||
		    !cfi_find_rule(cfi, text.sh_addr + at, &rule))
			continue;

		struct unwind_row row = rule_as_row(&rule);

		if (row.kind == ROW_ASK || row.kind == ROW_SIGNAL)
			continue;
		count(&comparison.instructions, &rules, text.sh_addr + at, row, false);
		if (instruction.kind == FLOW_CALL)
			count(&comparison.calls, &rules, text.sh_addr + at, row, true);
	}
	dwarf_cfi_end(cfi);
	flow_rules_release(&rules);
	binary_free(binary);
	return comparison;
}

static struct tally print_percentages(const char *what, struct tally tally)
{
	double all = tally.agreed + tally.doubted + tally.wrong;
	struct tally shares = { 100 * tally.agreed / all, 100 * tally.doubted / all,
				100 * tally.wrong / all };

	printf("# %.0f %s: %.3f%% agree, %.3f%% are in doubt, %.3f%% differ\n", all, what,
	       shares.agreed, shares.doubted, shares.wrong);
	return shares;
}

TEST(nearly_all_of_glibc_gets_the_frames_that_its_tables_give)
{
	Dl_info library;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library));

	struct comparison comparison = compare(library.dli_fname);
	struct tally instructions = print_percentages("instructions", comparison.instructions);
	struct tally calls = print_percentages("calls", comparison.calls);

	assert_true(comparison.calls.agreed > 5000);
	assert_true(instructions.agreed > 97 && calls.agreed > 97);
	assert_true(instructions.wrong < 0.1 && calls.wrong < 0.1);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		nearly_all_of_glibc_gets_the_frames_that_its_tables_give) };

	elf_version(EV_CURRENT);
	for (int i = 1; i < argc; i++) {
		struct comparison comparison = compare(argv[i]);

		puts(argv[i]);
		print_percentages("instructions", comparison.instructions);
		print_percentages("calls", comparison.calls);
	}
	return argc > 1 ? 0 : cmocka_run_group_tests(tests, NULL, NULL);
}
