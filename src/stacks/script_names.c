#include "stacks/script_names.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "isolation/script_work.h"

#define IDLE_LIFE_NS (30 * NS_PER_SECOND)
#define SWEEP_NS (5 * NS_PER_SECOND)
/* The oldest codes make room beyond this. A large application's take a few MiB. */
#define MAX_SIZE (32 << 20)
#define ENTRY_SIZE 128

struct function {
	struct table frames; /* by line */
	uint64_t used_ns;
};

struct known_code {
	struct script_code *unread; /* until the worker has described it */
	const struct script_runtime *runtime;
	struct script_function described;
	/* It lasts as long as this does, since it is used whenever this is. */
	struct function *function;
	size_t size;
	uint64_t used_ns;
};

static void remove_code(struct script_names *names, struct known_code *known)
{
	names->size -= known->size;
	free(known->unread);
	script_function_release(&known->described);
	table_remove(&names->codes, known);
}

static void forget_code(struct script_names *names, struct known_code *known)
{
	script_walker_forget_code(names->walker, *(const uint64_t *)table_key(known));
	remove_code(names, known);
}

static void set_size(struct script_names *names, struct known_code *known, size_t size)
{
	names->size += ENTRY_SIZE + size - known->size;
	known->size = ENTRY_SIZE + size;
}

void script_names_add_code(struct script_names *names, const struct script_code *code)
{
	if (table_find(&names->codes, &code->id, sizeof(code->id)))
		return;
	while (names->size > MAX_SIZE)
		forget_code(names, table_first(&names->codes));

	struct known_code *known =
		table_add(&names->codes, &code->id, sizeof(code->id), sizeof(*known));

	known->unread = must_copy(code, code->header.size);
	known->runtime = script_runtime_of(code->language);
	known->used_ns = code->header.time_ns;
	set_size(names, known, code->header.size);
}

/* The answer is followed by a NUL, so its strings end even if the worker is not to be trusted. */
static bool take_description(struct script_function *function, const char *answer, size_t size)
{
	size_t file_at = strlen(answer) + 1;
	size_t lines_at = file_at < size ? file_at + strlen(answer + file_at) + 1 : SIZE_MAX;

	if (lines_at > size)
		return false;

	size_t count = (size - lines_at) / sizeof(*function->lines.items);

	function->name = must_copy_string(answer);
	function->file = must_copy_string(answer + file_at);
	function->lines.items = must_copy(answer + lines_at, size - lines_at);
	function->lines.count = function->lines.capacity = count;
	return true;
}

static bool describe(struct script_names *names, struct known_code *known)
{
	cleanup_free struct script_code *code = take_pointer(known->unread);
	struct script_code_request request;
	const void *answer;

	request.request = (struct work_request){ WORK_SCRIPT_CODE, 0, code->header.size };
	memcpy(&request.code, code, code->header.size);

	int size = symbolizer_ask_at_length(
		names->files->symbolizer, &request.request,
		offsetof(struct script_code_request, code) + code->header.size, &answer);

	if (size < 0 || !take_description(&known->described, answer, size))
		return false;
	set_size(names, known, size);
	return true;
}

static struct function *function_named(struct script_names *names,
				       const struct script_runtime *runtime, const char *name,
				       const char *file)
{
	cleanup_free char *key =
		must_format("%s %zu %s%s", runtime->language, strlen(name), name, file);

	return table_find_or_add(&names->functions, key, strlen(key), sizeof(struct function));
}

static uint32_t frame_of(struct script_names *names, struct function *function,
			 const struct script_runtime *runtime, const char *name, const char *file,
			 uint32_t line)
{
	uint32_t *frame = table_find_or_add(&function->frames, &line, sizeof(line), sizeof(*frame));

	if (*frame)
		return *frame;
	*frame = frame_writer_define_in(
		names->writer, runtime->language,
		(struct frame_record){ .kind = FRAME_JIT, .role = FRAME_IS_SCRIPT }, name);
	if (*file)
		stream_put(names->writer->context->stream, RECORD_SOURCE, 0,
			   (&(struct source_record){ *frame, line }), "", file);
	return *frame;
}

uint32_t script_names_define(struct script_names *names, const struct script_runtime *runtime,
			     const char *name, const char *file, uint32_t line, uint64_t time_ns)
{
	struct function *function = function_named(names, runtime, name, file);

	function->used_ns = MAX(function->used_ns, time_ns);
	return frame_of(names, function, runtime, name, file, line);
}

uint32_t script_names_find(struct script_names *names, const struct script_frame *frame,
			   uint64_t time_ns)
{
	struct known_code *known = table_find(&names->codes, &frame->code, sizeof(frame->code));

	if (known && known->unread && !describe(names, known))
		remove_code(names, take_pointer(known));
	if (!known) {
		script_walker_forget_code(names->walker, frame->code);
		return 0;
	}

	const struct script_function *described = &known->described;

	if (!known->function)
		known->function =
			function_named(names, known->runtime, described->name, described->file);
	known->used_ns = time_ns;
	known->function->used_ns = MAX(known->function->used_ns, time_ns);
	return frame_of(names, known->function, known->runtime, described->name, described->file,
			script_function_line(described, frame->position));
}

static void remove_function(struct script_names *names, struct function *function)
{
	table_clear(&function->frames);
	table_remove(&names->functions, function);
}

void script_names_sweep(struct script_names *names, uint64_t time_ns)
{
	if (time_ns < names->swept_ns + SWEEP_NS)
		return;
	names->swept_ns = time_ns;
	table_for_each(struct known_code, known, &names->codes)
		if (known->used_ns + IDLE_LIFE_NS < time_ns)
			forget_code(names, known);
	table_for_each(struct function, function, &names->functions) {
		if (function->used_ns + IDLE_LIFE_NS >= time_ns)
			continue;
		frame_writer_retire(names->writer, 0, &function->frames);
		remove_function(names, function);
	}
}

void script_names_release(struct script_names *names)
{
	table_for_each(struct known_code, known, &names->codes)
		remove_code(names, known);
	table_for_each(struct function, function, &names->functions)
		remove_function(names, function);
}
