/* Recognises the V8 of Node.js, and names its functions. */
#include "base/cleanup.h"
#include "scripts/javascript/layout.h"
#include "scripts/shared/entry.h"
#include "scripts/shared/texts.h"
#include "symbols/elf_sections.h"

_Static_assert(sizeof(struct v8_layout) <= sizeof((struct script_program){}.layout), "fits");

#define VERSION "_ZN2v88internal7Version"
#define NO_FRAME_TYPE 0xff

static const struct v8_version versions[] = {
	{ 11, 3, 32, 16, 24, 56, 32, false }, /* Node.js 20 */
	{ 12, 4, 32, 8, 16, 52, 24, false },  /* 22 */
	{ 13, 6, 40, 8, 16, 56, 24, false },  /* 24 */
	{ 14, 1, 40, 8, 16, 56, 24, true },   /* 25 */
	{ 14, 6, 40, 8, 16, 56, 24, true },   /* 26 */
};

/* Puts each variable's value in place of its address. */
static void read_values(struct binary *binary, const struct wanted_symbol *symbols, size_t count)
{
	binary_find_symbols(binary, symbols, count);
	for (const struct wanted_symbol *symbol = symbols; symbol < symbols + count; symbol++) {
		const uint8_t *value =
			*symbol->address ? elf_bytes_at(binary_elf(binary), *symbol->address, 4)
					 : NULL;

		/* A variable that is 0 takes no room in the file. */
		memcpy(symbol->address, value ?: (const uint8_t[4]){}, 4);
	}
}

/* Returns whether it has all that the walk needs. */
static bool read_constants(struct binary *binary, struct v8_layout *layout)
{
	struct v8_constants *is = &layout->is;
	uint32_t pointer_size = 0, last_function = 0, old_shared = 0, wrapper = 0,
		 trusted_deopt = 0, old_deopt = 0, old_bytes = 0;
	const struct wanted_symbol symbols[] = {
		{ "v8dbg_TaggedSize", &pointer_size },
		{ "v8dbg_class_JSFunction__shared__*", &is->function_shared },
		{ "v8dbg_class_SharedFunctionInfo__name_or_scope_info__*", &is->shared_name },
		{ "v8dbg_class_Script__name__*", &is->script_name },
		{ "v8dbg_class_Script__source__*", &is->script_source },
		{ "v8dbg_class_InstructionStream__instruction_start__*", &is->stream_header },
		{ "v8dbg_class_BytecodeArray__data__*", &is->bytecode_header },
		{ "v8dbg_scopeinfo_idx_first_vars", &is->scope_variables },
		{ "v8dbg_DeoptimizationDataLiteralArrayIndex", &is->deopt_literals },
		{ "v8dbg_DeoptimizationDataOptimizationIdIndex", &is->deopt_id },
		{ "v8dbg_DeoptimizationDataInliningPositionsIndex", &is->deopt_inlined },
		{ "v8dbg_type_JSFunction__*", &is->first_function },
		{ "v8dbg_type_SharedFunctionInfo__*", &is->shared },
		{ "v8dbg_type_ScopeInfo__*", &is->scope },
		{ "v8dbg_type_Script__*", &is->script },
		{ "v8dbg_type_DebugInfo__*", &is->debug_info },
		{ "v8dbg_type_InstructionStream__*", &is->stream },
		{ "v8dbg_type_Code__*", &is->code },
		{ "v8dbg_type_BytecodeArray__*", &is->bytecode },
		{ "v8dbg_type_FixedArray__*", &old_deopt },
		{ "v8dbg_type_ByteArray__*", &old_bytes },
		{ "v8dbg_frametype_EntryFrame", &is->entry },
		{ "v8dbg_frametype_ConstructEntryFrame", &is->construct_entry },
		{ "v8dbg_frametype_ExitFrame", &is->exit },
		{ "v8dbg_frametype_BuiltinExitFrame", &is->builtin_exit },
		{ "v8dbg_frametype_IrregexpFrame", &is->regexp },
		/* Some versions lack the rest. */
		{ "v8dbg_frametype_WasmFrame", &is->wasm },
		{ "v8dbg_frametype_ApiCallbackExitFrame", &is->api_exit },
		{ "v8dbg_LastJSFunctionType", &last_function },
		{ "v8dbg_DeoptimizationDataSharedFunctionInfoIndex", &old_shared },
		{ "v8dbg_DeoptimizationDataSharedFunctionInfoWrapperIndex", &wrapper },
		{ "v8dbg_DeoptimizationDataWrappedSharedFunctionInfoIndex", &is->deopt_shared },
		{ "v8dbg_type_TrustedFixedArray__*", &trusted_deopt },
		{ "v8dbg_type_ProtectedFixedArray__*", &is->deopt },
		{ "v8dbg_type_TrustedByteArray__*", &is->bytes },
	};

	read_values(binary, symbols, COUNT_OF(symbols));
	for (const struct wanted_symbol *symbol = symbols; symbol->address != &is->wasm; symbol++)
		if (!*symbol->address)
			return false;
	is->wasm = is->wasm ?: NO_FRAME_TYPE;
	is->function_count = last_function ? last_function + 1 - is->first_function : 15;
	is->deopt_shared = is->deopt_shared ?: wrapper ?: old_shared;
	is->deopt = old_shared ? trusted_deopt ?: old_deopt : is->deopt;
	is->bytes = is->bytes ?: old_bytes;
	return pointer_size == WORD_SIZE && is->deopt_shared;
}

static void recognise(struct binary *binary, struct script_program *program)
{
	if (!binary_may_define(binary, "v8dbg_TaggedSize"))
		return;

	const struct wanted_symbol symbols[] = { { VERSION "6major_E", &program->major },
						 { VERSION "6minor_E", &program->minor } };
	uint64_t known = binary_find_symbol(binary, "_ZN2v82V810GetVersionEv");
	struct v8_layout layout = {};

	if (!known)
		return;
	read_values(binary, symbols, COUNT_OF(symbols));
	for (size_t i = 0; i < COUNT_OF(versions); i++)
		if (versions[i].major == program->major && versions[i].minor == program->minor)
			layout.version = versions[i];
	program->verdict = !layout.version.major	     ? SCRIPT_UNKNOWN_VERSION
			   : read_constants(binary, &layout) ? SCRIPT_KNOWN
							     : SCRIPT_UNKNOWN_BUILD;
	memcpy(program->layout, &layout, sizeof(layout));
	script_set_known_place(binary, known, program);
}

/* Its lines have been found by now. */
static void describe(const struct script_code *code, struct script_function *function)
{
	uint32_t line = function->lines.count ? function->lines.items[0].line : 0;

	function->file = script_text(code, SCRIPT_FILE);
	function->is_stub = code->form == V8_REGEXP_FORM || code->form == V8_WASM_FORM;
	if (function->is_stub)
		function->name =
			must_copy_string(code->form == V8_WASM_FORM ? "WebAssembly" : "RegExp");
	else if (code->texts[SCRIPT_NAME].size)
		function->name = script_text(code, SCRIPT_NAME);
	else /* Otherwise all of a file's would count as one function. */
		function->name =
			line ? must_format("<anonymous:%u>", line) : must_format("<anonymous>");
	if (!function->lines.count)
		array_add(&function->lines);
}

const struct script_runtime javascript_runtime = {
	.language = "javascript",
	.title = "JavaScript",
	.file_pattern = "@(node|nodejs|libnode.so*)",
	.dispatch_pattern =
		"Builtins_@(*Handler|*Trampoline|JS*Entry|JSConstructStub*|"
		"JSBuiltinsConstructStub|Interpreter*|Baseline*|CEntry*|Call*|Construct*|"
		"AdaptorWith*)",
	.library_pattern = "@(node:*|*/node_modules/*)",
	.shares_stack = true,
	.version_of = "V8 ",
	.unknown_build = "has compressed pointers, or does not describe its V8",
	.recognise = recognise,
	.describe = describe,
};
