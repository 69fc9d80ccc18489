/* Recognises PHP, and names its functions. */
#include <stdio.h>

#include "base/cleanup.h"
#include "scripts/shared/entry.h"
#include "scripts/php/versions.h"
#include "scripts/shared/texts.h"
#include "symbols/elf_sections.h"
#include "unwind/rule_source.h"

_Static_assert(sizeof(struct php_layout) <= sizeof((struct script_program){}.layout), "fits");

#define ENTRY_FUNCTION "execute_ex"
#define BUILD_ID_SIZE sizeof("API20220829,NTS")
/* Some builds' compiled code makes this much room on the stack. */
#define JIT_SCRATCH_WORDS 2

/* Each built-in extension has a string such as "API20220829,NTS". More follows for a debug build.
 */
static uint32_t find_api(struct binary *binary, bool *is_plain)
{
	const Elf_Data *data = elf_section_bytes(binary_elf(binary), ".rodata");
	const char *at = data ? data->d_buf : "", *end = at + (data ? data->d_size : 0);

	for (; (at = memmem(at, end - at, "API2", 4)) && (size_t)(end - at) >= BUILD_ID_SIZE;
	     at++) {
		char text[BUILD_ID_SIZE + 1] = {}, *rest;

		memcpy(text, at, BUILD_ID_SIZE);

		uint32_t api = strtoul(text + strlen("API"), &rest, 10);

		*is_plain = strcmp(rest, ",NTS") == 0;
		if (*rest == ',')
			return api;
	}
	return 0;
}

/* Compiled code is jumped to from the body of the entry function, and so has that one's frame. */
static void find_jit_rows(struct binary *binary, struct script_program *program)
{
	struct rule_source *source = rule_source_new(binary);
	struct rule rule;

	rule_source_find(source, (program->entry[0].start + program->entry[0].end) / 2, &rule);
	rule_source_free(source);

	struct unwind_row row = rule_as_row(&rule);

	if (row.kind != ROW_FROM_SP && row.kind != ROW_FROM_FP)
		return;
	program->jit_rows[0] = program->jit_rows[1] = row;
	program->jit_rows[1].base += row.kind == ROW_FROM_SP ? JIT_SCRATCH_WORDS : 0;
}

static void recognise(struct binary *binary, struct script_program *program)
{
	uint64_t entry = binary_may_define(binary, "zend_get_executed_lineno")
				 ? binary_find_symbol(binary, ENTRY_FUNCTION)
				 : 0;
	bool is_plain = false;

	if (!entry)
		return;

	const struct php_version *version = php_version_find(find_api(binary, &is_plain));
	uint64_t globals = binary_find_symbol(binary, "executor_globals");

	program->verdict = SCRIPT_UNKNOWN_VERSION;
	if (!version)
		return;
	program->major = version->major;
	program->minor = version->minor;
	program->verdict = globals && is_plain ? SCRIPT_KNOWN : SCRIPT_UNKNOWN_BUILD;
	memcpy(program->layout, &(struct php_layout){ globals, version->at },
	       sizeof(struct php_layout));
	script_set_entry(binary, entry, program);
	find_jit_rows(binary, program);
}

static void describe(const struct script_code *code, struct script_function *function)
{
	cleanup_free char *name = script_text(code, SCRIPT_NAME);
	cleanup_free char *class = script_text(code, SCRIPT_CLASS);

	function->name = must_format("%s%s%s", class, *class ? "::" : "", *name ? name : "{main}");
	function->file = script_text(code, SCRIPT_FILE);
}

const struct script_runtime php_runtime = {
	.language = "php",
	.title = "PHP",
	.file_pattern = "?(lib)php?(-fpm|-cgi)*([0-9.])?(.so*)",
	.dispatch_pattern = "@(ZEND_*_HANDLER*|zend_*_helper_SPEC*|zend_call_*function*|"
			    "zend_execute*|execute_internal|zend_generator_resume*)",
	.library_pattern = "@(*/vendor/*|/usr/share/php/*)",
	.jit_replaces_entry = true,
	.unknown_build = "is a thread-safe or a debug build",
	.recognise = recognise,
	.describe = describe,
};
