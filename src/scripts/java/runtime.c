/* Recognises HotSpot, and names its methods. */
#include "base/cleanup.h"
#include "scripts/java/tables.h"
#include "scripts/shared/entry.h"
#include "scripts/shared/texts.h"

_Static_assert(sizeof(struct java_layout) <= sizeof((struct script_program){}.layout), "fits");

#define LONG_ENTRY 0xff
#define CHUNK "_ZN26jdk_internal_vm_StackChunk"

static void recognise(struct binary *binary, struct script_program *program)
{
	if (!binary_may_define(binary, "gHotSpotVMStructs"))
		return;

	struct java_file file = {};
	struct java_variables *own = &file.variables;
	uint32_t entry = 0;
	const struct wanted_symbol symbols[] = {
		{ "JNI_CreateJavaVM", &entry },
		{ "gHotSpotVMStructs", &file.fields },
		{ "gHotSpotVMTypes", &file.types },
		{ "gHotSpotVMStructEntryArrayStride", &file.field_size },
		{ "gHotSpotVMTypeEntryArrayStride", &file.type_size },
		{ "gHotSpotVMTypeEntrySizeOffset", &file.type_size_at },
		/* The tables leave these out. */
		{ "_ZN12StubRoutines19_cont_returnBarrierE", &own->return_barrier },
		{ "_ZN28jdk_internal_vm_Continuation12_tail_offsetE", &own->continuation_tail },
		{ CHUNK "14_parent_offsetE", &own->chunk_parent },
		{ CHUNK "10_sp_offsetE", &own->chunk_sp },
		{ CHUNK "14_bottom_offsetE", &own->chunk_bottom },
		{ "_ZN23InstanceStackChunkKlass16_offset_of_stackE", &own->chunk_stack },
	};

	binary_find_symbols(binary, symbols, COUNT_OF(symbols));
	if (!entry || !file.fields)
		return;
	if (!own->chunk_bottom)
		own->chunk_stack = 0;
	program->verdict = SCRIPT_KNOWN;
	memcpy(program->layout, &file, sizeof(file));
	script_set_known_place(binary, entry, program);
}

static void complete(struct script_memory *memory, uint64_t bias, struct script_program *program)
{
	struct java_file file;
	struct java_layout layout;

	memcpy(&file, program->layout, sizeof(file));
	program->verdict = java_read_tables(memory, bias, &file, &layout);
	program->major = layout.version;
	memcpy(program->layout, &layout, sizeof(layout));
}

static uint32_t take_signed(const struct script_code *code, size_t *at)
{
	uint64_t bytes = 0;

	if (*at < code->table_size)
		memcpy(&bytes, code->table + *at,
		       code->table_size - *at < 5 ? code->table_size - *at : 5);

	uint64_t found = java_unpack(bytes, code->form & JAVA_AVOIDS_ZEROS);

	*at += found >> 32;
	return (uint32_t)found >> 1 ^ -((uint32_t)found & 1);
}

static int compare_lines(const void *left, const void *right)
{
	return compare_numbers(((const struct script_line *)left)->start,
			       ((const struct script_line *)right)->start);
}

/* Each entry moves on by a distance in the bytecode and one in lines. Most have both in a byte. */
static void read_lines(const struct script_code *code, struct script_function *function)
{
	struct script_line last = {};

	for (size_t at = 0; at < code->table_size && code->table[at];) {
		uint8_t both = code->table[at++];

		last.start += both == LONG_ENTRY ? take_signed(code, &at) : both >> 3;
		last.line += both == LONG_ENTRY ? take_signed(code, &at) : both & 7;
		*array_add(&function->lines) = last;
	}
	if (!function->lines.count)
		array_add(&function->lines);
	array_sort(&function->lines, compare_lines);
}

static void describe(const struct script_code *code, struct script_function *function)
{
	cleanup_free char *name = script_text(code, SCRIPT_NAME);
	cleanup_free char *class = script_text(code, SCRIPT_CLASS);
	cleanup_free char *file = script_text(code, SCRIPT_FILE);
	/* A class that is made at run time ends in its address, which differs from run to run. */
	char *address = strstr(class, "+0x") ?: strstr(class, "/0x");

	if (address)
		*address = '\0';

	const char *last_slash = strrchr(class, '/');

	function->is_stub = code->form & JAVA_STUB;
	function->file = must_format(
		"%.*s%s", *file && last_slash ? (int)(last_slash + 1 - class) : 0, class, file);
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';
	function->name = must_format("%s%s%s", class, *class ? "." : "", name);
	read_lines(code, function);
}

const struct script_runtime java_runtime = {
	.language = "java",
	.title = "Java",
	.file_pattern = "libjvm.so",
	.dispatch_pattern = "@(Interpreter|StubRoutines ?(1|[(]1[)]|[(]initial*)|I2C/C2I adapters)",
	.library_pattern =
		"@(java|javax|jdk|sun|com/sun|jakarta|kotlin?(x)|scala|clojure|groovy|akka|reactor|"
		"okhttp3|okio|feign|redis/clients|ch/qos|com/@(google|zaxxer|mysql|mongodb|fasterxml)|"
		"io/@(netty|grpc|vertx|lettuce|undertow|quarkus|micronaut)|"
		"org/@(apache|eclipse|springframework|hibernate|postgresql|mariadb|jboss|slf4j))/*",
	.shares_stack = true,
	.needs_bridges = true,
	.interpreter_name = "Interpreter",
	.inexact_advice = "In compiled Java code, time counts for the method and line of the next "
			  "safepoint, which may be a method inlined beside the one that ran. "
			  "-XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints makes it exact.",
	.recognise = recognise,
	.complete = complete,
	.describe = describe,
};
