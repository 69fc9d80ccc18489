#include <fnmatch.h>

#include "base/cleanup.h"
#include "scripts/runtimes.h"

static const struct script_runtime *const runtimes[SCRIPT_LANGUAGE_COUNT] = {
	[SCRIPT_PYTHON] = &python_runtime,
	[SCRIPT_RUBY] = &ruby_runtime,
	[SCRIPT_PHP] = &php_runtime,
	[SCRIPT_JAVA] = &java_runtime,
	[SCRIPT_JAVASCRIPT] = &javascript_runtime,
};

const struct script_runtime *script_runtime_of(uint64_t language)
{
	return language < COUNT_OF(runtimes) ? runtimes[language] : NULL;
}

const struct script_runtime *script_runtime_named(const char *language)
{
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (strcmp(runtimes[i]->language, language) == 0)
			return runtimes[i];
	return NULL;
}

const struct script_runtime *script_runtime_of_path(const char *path)
{
	for (size_t i = 0; i < COUNT_OF(runtimes); i++)
		if (fnmatch(runtimes[i]->file_pattern, basename(path), FNM_EXTMATCH) == 0)
			return runtimes[i];
	return NULL;
}

bool script_is_dispatch(const struct script_runtime *runtime, const char *function)
{
	return fnmatch(runtime->dispatch_pattern, function, FNM_EXTMATCH) == 0;
}

bool script_is_library(const struct script_runtime *runtime, const char *path)
{
	return fnmatch(runtime->library_pattern, path, FNM_EXTMATCH) == 0;
}

void script_recognise(struct binary *binary, struct script_program *program)
{
	*program = (struct script_program){};
	for (size_t i = 0; i < COUNT_OF(runtimes) && !program->verdict; i++) {
		program->language = i;
		runtimes[i]->recognise(binary, program);
	}
}

void script_complete(int memory, uint64_t bias, struct script_program *program)
{
	const struct script_runtime *runtime = script_runtime_of(program->language);
	cleanup_free struct script_memory *blocks = must_new(struct script_memory);

	blocks->fd = memory;
	if (runtime && runtime->complete)
		runtime->complete(blocks, bias, program);
}

bool script_describe(const struct script_code *code, size_t size, int memory,
		     struct source_lines *known, struct script_function *function)
{
	if (size < offsetof(struct script_code, table) || !script_runtime_of(code->language) ||
	    code->table_size > size - offsetof(struct script_code, table) ||
	    code->table_size > SCRIPT_TABLE_SIZE)
		return false;
	*function = (struct script_function){};
	function->has_moved =
		code->origin.address && !source_lines_find(known, memory, &code->origin, function);
	runtimes[code->language]->describe(code, function);
	return true;
}

uint32_t script_function_line(const struct script_function *function, uint32_t position)
{
	size_t reached = array_count_up_to(&function->lines, start, position);

	if (!function->lines.count)
		return position;
	return reached ? function->lines.items[reached - 1].line : 0;
}

void script_function_release(struct script_function *function)
{
	free(function->name);
	free(function->file);
	array_free(&function->lines);
}
