#include "stacks/script_names.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "stacks/script_question.h"

#define IDLE_LIFE_NS (30 * NS_PER_SECOND)
#define SWEEP_NS (5 * NS_PER_SECOND)
/* The oldest codes make room beyond this. A large application's take a few MiB. */
#define MAX_SIZE (32 << 20)
#define ENTRY_SIZE 128

struct function {
	struct table frames; /* each struct script_look, by line */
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
	struct known_code *known = table_find(&names->codes, &code->id, sizeof(code->id));

	if (known && !known->described.has_moved)
		return;
	if (known)
		remove_code(names, known);
	while (names->size > MAX_SIZE)
		forget_code(names, table_first(&names->codes));
	known = table_add(&names->codes, &code->id, sizeof(code->id), sizeof(*known));
	known->unread = must_copy(code, code->header.size);
	known->runtime = script_runtime_of(code->language);
	known->used_ns = code->header.time_ns;
	set_size(names, known, code->header.size);
}

static bool take_description(struct script_function *function, const char *answer, size_t size)
{
	struct script_function lent;
	const char *lines = script_question_take_function(answer, answer + size,
							  &(struct script_frame){}, &lent);

	if (!lines)
		return false;
	size -= lines - answer;
	*function = lent;
	function->name = must_copy_string(lent.name);
	function->file = must_copy_string(lent.file);
	function->lines.items = must_copy(lines, size);
	function->lines.count = function->lines.capacity = size / sizeof(*function->lines.items);
	return true;
}

static bool describe(struct script_names *names, struct process *process, struct known_code *known)
{
	cleanup_free struct script_code *code = take_pointer(known->unread);
	size_t request_size = offsetof(struct script_code_request, code) + code->header.size;
	struct script_code_request request;
	const void *answer = "";

	request.request = (struct work_request){ WORK_SCRIPT_CODE, 0, code->header.size };
	memcpy(&request.code, code, code->header.size);

	int size = code->origin.address
			   ? script_question_ask(names->files, process, process->pid,
						 &request.request, request_size, &answer)
			   : -ENOENT;

	/* Without the process, a function still has its names. */
	if (size < 0) {
		request.request.file = request.code.origin.address = 0;
		size = symbolizer_ask_at_length(names->files->symbolizer, &request.request,
						request_size, &answer);
	}
	if (size < 0 || !take_description(&known->described, answer, size))
		return false;
	set_size(names, known, size);
	return true;
}

/* The key ends in the function's name and its file. */
static struct function *function_named(struct script_names *names,
				       const struct script_runtime *runtime,
				       const struct script_function *described)
{
	cleanup_free char *key = must_format("%s %d%c%s%c%s", runtime->language, described->is_stub,
					     0, described->name, 0, described->file);

	return table_find_or_add(&names->functions, key,
				 strlen(key) + strlen(described->name) + strlen(described->file) +
					 2,
				 sizeof(struct function));
}

static const struct script_look *frame_of(struct script_names *names, struct function *function,
					  const struct script_runtime *runtime,
					  const struct script_function *described, uint32_t line)
{
	struct script_look *look =
		table_find_or_add(&function->frames, &line, sizeof(line), sizeof(*look));

	if (look->frame)
		return look;

	const char *name = strchr(table_key(function), '\0') + 1;

	*look = (struct script_look){ 0,
				      line,
				      described->is_stub ? FRAME_IS_HELPER : FRAME_IS_SCRIPT,
				      runtime->language,
				      name,
				      strchr(name, '\0') + 1 };
	look->frame = frame_writer_define_script(names->writer, look);
	return look;
}

const struct script_look *script_names_define(struct script_names *names,
					      const struct script_runtime *runtime,
					      const struct script_function *described,
					      uint32_t line, uint64_t time_ns)
{
	struct function *function = function_named(names, runtime, described);

	function->used_ns = MAX(function->used_ns, time_ns);
	return frame_of(names, function, runtime, described, line);
}

const struct script_look *script_names_find(struct script_names *names, struct process *process,
					    const struct script_frame *frame, uint64_t time_ns)
{
	struct known_code *known = table_find(&names->codes, &frame->code, sizeof(frame->code));
	bool is_new = known && known->unread;

	if (is_new && !describe(names, process, known))
		remove_code(names, take_pointer(known));
	if (!known || (is_new && known->described.has_moved))
		script_walker_forget_code(names->walker, frame->code);
	if (!known)
		return NULL;

	const struct script_function *described = &known->described;

	if (!known->function)
		known->function = function_named(names, known->runtime, described);
	known->used_ns = time_ns;
	known->function->used_ns = MAX(known->function->used_ns, time_ns);
	return frame_of(names, known->function, known->runtime, described,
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
