/* Recognises Ruby, and names its methods. */
#include <fnmatch.h>

#include "base/cleanup.h"
#include "scripts/shared/entry.h"
#include "scripts/ruby/versions.h"
#include "scripts/shared/texts.h"
#include "symbols/elf_sections.h"

_Static_assert(sizeof(struct ruby_layout) <= sizeof((struct script_program){}.layout), "fits");

#define VERSION_VARIABLE "ruby_api_version"

/* On x86 YJIT's code pushes three registers, or with a frame pointer five. On arm64 it has one. */
static const struct unwind_row jit_rows[MAX_JIT_ROWS] = {
#if UNWIND_X86
	{ 0, ROW_FROM_SP, 4, 0, -1 },
#endif
	{ .kind = ROW_FRAME_POINTER },
};

static void find_entry(struct binary *binary, uint64_t evaluate, struct script_program *program)
{
	/* From 3.3 on it is not exported. */
	uint64_t entry =
		binary_find_symbol(binary, "rb_vm_exec")
			?: script_common_tail_call(binary, evaluate,
						   binary_find_symbol(binary, "rb_iseq_eval_main"));

	script_set_known_place(binary, evaluate, program);
	if (entry)
		script_set_entry(binary, entry, program);
}

static void recognise(struct binary *binary, struct script_program *program)
{
	if (!binary_may_define(binary, VERSION_VARIABLE))
		return;

	uint64_t address = binary_find_symbol(binary, VERSION_VARIABLE);
	uint64_t evaluate = binary_find_symbol(binary, "rb_iseq_eval");
	uint32_t number[2];
	const uint8_t *bytes = elf_bytes_at(binary_elf(binary), address, sizeof(number));
	GElf_Shdr data = {};

	if (!address || !evaluate || !bytes)
		return;
	memcpy(number, bytes, sizeof(number));
	program->major = number[0];
	program->minor = number[1];

	const struct ruby_version *version = ruby_version_find(number[0] * 100 + number[1]);

	program->verdict = version ? SCRIPT_KNOWN : SCRIPT_UNKNOWN_VERSION;
	if (!version)
		return;
	elf_section_named(binary_elf(binary), ".data", &data);
	memcpy(program->layout,
	       &(struct ruby_layout){ data.sh_addr, data.sh_size, version->version, version->at },
	       sizeof(struct ruby_layout));
	memcpy(program->jit_rows, jit_rows, sizeof(jit_rows));
	find_entry(binary, evaluate, program);
}

/* As in Ruby's own backtraces: "Shop#pay", "block in Shop.open", "block in <main>". */
static void describe(const struct script_code *code, struct script_function *function)
{
	cleanup_free char *label = script_text(code, SCRIPT_NAME);
	cleanup_free char *class = script_text(code, SCRIPT_CLASS);
	const char *method = label;

	for (const char *in = label; (in = strstr(in, " in ")); in++)
		method = in + strlen(" in ");
	if (!*method || fnmatch("<[a-z]*>", method, 0) == 0 || fnmatch("[A-Z]*", class, 0) != 0 ||
	    strpbrk(class, " #/=-"))
		function->name = must_copy_string(label);
	else
		function->name =
			must_format("%.*s%s%c%s", (int)(method - label), label, class,
				    code->form == RUBY_SINGLETON_METHOD ? '.' : '#', method);
	function->file = script_text(code, SCRIPT_FILE);
}

const struct script_runtime ruby_runtime = {
	.language = "ruby",
	.title = "Ruby",
	.file_pattern = "?(lib)ruby?(-)*([0-9.])?(.so*)",
	.dispatch_pattern =
		"@(?(rb_)vm_*|rb_yield*|*invoke_block*|rb_funcall*|rb_call0*|*call_cfunc_*|"
		"rb_ensure|rb_ec_ensure|rb_protect|rb_?(v)rescue*|*jit_exec*|invoke_bf*|"
		"builtin_inline_*|builtin_invoker*)",
	.library_pattern = "@(*/lib?(64)/ruby/*|*/gems/*|<internal:*)",
	.recognise = recognise,
	.describe = describe,
};
