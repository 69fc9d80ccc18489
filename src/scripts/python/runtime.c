/* Recognises CPython, and names its functions. */
#include "base/cleanup.h"
#include "scripts/shared/entry.h"
#include "scripts/python/line_table.h"
#include "scripts/python/versions.h"
#include "scripts/shared/texts.h"
#include "symbols/elf_sections.h"

_Static_assert(sizeof(struct python_layout) <= sizeof((struct script_program){}.layout), "fits");

#define ENTRY_FUNCTION "_PyEval_EvalFrameDefault"
/* Layouts are fixed from the first release candidate on. */
#define RELEASE_CANDIDATE 0xc

/* From 3.13 on, the runtime's variable starts with this, and goes on with its own offsets. */
struct published_header {
	char cookie[8];
	uint64_t version, is_free_threaded;
};

static bool read_file(struct binary *binary, uint64_t address, void *to, size_t size)
{
	const uint8_t *bytes = address ? elf_bytes_at(binary_elf(binary), address, size) : NULL;

	return bytes && memcpy(to, bytes, size);
}

/* As PY_VERSION_HEX. Before 3.11 no variable has it, but each version added functions. */
static uint32_t version_of(struct binary *binary)
{
	uint32_t version;

	if (read_file(binary, binary_find_symbol(binary, "Py_Version"), &version, sizeof(version)))
		return version;
	if (binary_find_symbol(binary, "Py_NewRef"))
		return 0x030a00f0;
	return binary_find_symbol(binary, "PyCMethod_New") ? 0x030900f0 : 0;
}

/* What is published may differ between a version's releases, and between builds. */
static bool take_published(struct binary *binary, const struct python_version *version,
			   struct python_layout *layout)
{
	const uint16_t *places = (const void *)&version->published_at;
	uint16_t *offsets = (void *)&layout->at;

	for (size_t i = 0; i < sizeof(layout->at) / sizeof(*offsets); i++) {
		uint64_t offset;

		if (!places[i])
			continue;
		if (!read_file(binary, layout->runtime + places[i], &offset, sizeof(offset)) ||
		    offset > UINT16_MAX)
			return false;
		offsets[i] = offset;
	}
	return true;
}

static enum script_verdict find_layout(struct binary *binary, uint32_t number,
				       struct python_layout *layout)
{
	struct published_header header = {};

	if (layout->minor >= 13 && (!read_file(binary, layout->runtime, &header, sizeof(header)) ||
				    memcmp(header.cookie, "xdebugpy", sizeof(header.cookie)) != 0))
		return SCRIPT_UNKNOWN_VERSION;

	const struct python_version *version =
		python_version_find(layout->minor, header.is_free_threaded);

	if (!version || number >> 24 != 3 || (number >> 4 & 0xf) < RELEASE_CANDIDATE)
		return SCRIPT_UNKNOWN_VERSION;
	layout->at = version->at;
	/* Such a build has two more pointers in every object. */
	if (!take_published(binary, version, layout) ||
	    (layout->minor < 13 && binary_find_symbol(binary, "_Py_ForgetReference")))
		return SCRIPT_UNKNOWN_BUILD;
	return SCRIPT_KNOWN;
}

static void recognise(struct binary *binary, struct script_program *program)
{
	uint64_t entry = binary_may_define(binary, ENTRY_FUNCTION)
				 ? binary_find_symbol(binary, ENTRY_FUNCTION)
				 : 0;

	if (!entry)
		return;

	uint32_t number = version_of(binary);
	struct python_layout layout = { .runtime = binary_find_symbol(binary, "_PyRuntime"),
					.code_type = binary_find_symbol(binary, "PyCode_Type"),
					.minor = number >> 16 & 0xff };

	program->major = number >> 24;
	program->minor = layout.minor;
	program->verdict = layout.runtime && layout.code_type ? find_layout(binary, number, &layout)
							      : SCRIPT_UNKNOWN_VERSION;
	memcpy(program->layout, &layout, sizeof(layout));
	script_set_entry(binary, entry, program);
}

static void describe(const struct script_code *code, struct script_function *function)
{
	cleanup_free char *name = script_text(code, SCRIPT_NAME);
	cleanup_free char *class = script_text(code, SCRIPT_CLASS);

	function->name = must_format("%s%s%s", class, *class ? "." : "", name);
	function->file = script_text(code, SCRIPT_FILE);
	python_read_line_table(code, function);
}

const struct script_runtime python_runtime = {
	.language = "python",
	.title = "Python",
	.file_pattern = "?(lib)python*([0-9.])*([dmt])?(.so*)",
	.stack_switcher = "_greenlet*",
	.dispatch_pattern =
		"@(*[Vv]ectorcall*|*Vector[Cc]all*|*PyObject_*Call*|_PyEval_@(Vector|Eval*)|PyEval_Eval*|"
		"_TAIL_CALL_*|cfunction_call*|call_function*|do_call_core*|function_code_fastcall*|"
		"trace_call_function*|_Py_Builtin@(Call|Method)*|_PyCallMethodDescriptor*|"
		"_Py_CallBuiltin*|slot_tp_@(call|init)*|type_call*)",
	.library_pattern = "@(*/lib?(64)/python3*/*|<frozen *)",
	.unknown_build = "is a build for debugging references",
	.recognise = recognise,
	.describe = describe,
};
