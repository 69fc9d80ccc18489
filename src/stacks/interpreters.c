#include "stacks/interpreters.h"

#include <sys/random.h>
#include <zlib.h>

#include "base/clock.h"
#include "stacks/script_question.h"

#define NO_FRAMES "No %s frames from %s: "
#define MAX_ATTEMPTS 50
#define ATTEMPT_NS (10 * NS_PER_MS)
#define NOTABLE_INEXACT_SAMPLES 20

void interpreters_init(struct interpreters *interpreters, struct code_files *files,
		       struct frame_writer *writer)
{
	*interpreters = (struct interpreters){ .files = files,
					       .writer = writer,
					       .walker.loader = files->loader };
	if (getrandom(&interpreters->salt, sizeof(interpreters->salt), GRND_INSECURE) < 0)
		abort();
}

static struct interpreter_file *examine(struct interpreters *interpreters, struct code_file *file)
{
	const void *answer = "";

	if (file->interpreter)
		return file->interpreter;

	struct interpreter_file *found = file->interpreter = must_new(struct interpreter_file);

	if (code_files_ask(interpreters->files, file, WORK_SCRIPT_PROGRAM, 0, &answer) ==
	    sizeof(found->program))
		memcpy(&found->program, answer, sizeof(found->program));
	found->runtime = found->program.verdict ? script_runtime_of(found->program.language)
						: script_runtime_of_path(file->path);
	return found;
}

static const struct mapping *mapping_with(const struct process *process,
					  const struct code_file *file, uint64_t offset)
{
	array_for_each(mapping, &process->space.mappings)
		if (mapping->file == file->number &&
		    offset - mapping->range.offset < mapping->range.end - mapping->range.start)
			return mapping;
	return NULL;
}

static void explain(struct interpreters *interpreters, const struct process *process,
		    const struct code_file *file, const struct script_program *program)
{
	const struct script_runtime *runtime = file->interpreter->runtime;
	struct frame_writer *writer = interpreters->writer;

	if (file->interpreter->advised_target == process->target)
		return;
	file->interpreter->advised_target = process->target;
	if (!program->verdict)
		frame_writer_advise(writer, process->target,
				    NO_FRAMES
				    "it has that name, but not the interpreter's symbols.",
				    runtime->title, file->path);
	else if (program->verdict == SCRIPT_UNKNOWN_BUILD && runtime->unknown_build)
		frame_writer_advise(writer, process->target, NO_FRAMES "it %s.", runtime->title,
				    file->path, runtime->unknown_build);
	else if (program->major)
		frame_writer_advise(writer, process->target,
				    NO_FRAMES "this ctbpf does not know %sversion %u.%u.",
				    runtime->title, file->path, runtime->version_of ?: "",
				    program->major, program->minor);
	else
		frame_writer_advise(writer, process->target,
				    NO_FRAMES "this ctbpf does not know its version.",
				    runtime->title, file->path);
}

/* Returns whether the program is now ready for a walk. */
static bool complete(struct interpreters *interpreters, struct process *process,
		     const struct code_file *file, uint64_t bias, struct script_program *program)
{
	struct interpreter *interpreter = &process->interpreter;
	struct script_process_request request = { { WORK_SCRIPT_PROCESS, 0, bias }, *program };
	uint64_t now_ns = loader_now_ns(interpreters->files->loader);
	const void *answer = "";

	if (interpreter->is_refused || now_ns < interpreter->attempted_ns + ATTEMPT_NS)
		return false;
	interpreter->attempted_ns = now_ns;
	program->verdict = SCRIPT_NO_INTERPRETER;
	if (script_question_ask(interpreters->files, process, process->tid, &request.request,
				sizeof(request), &answer) == sizeof(*program))
		memcpy(program, answer, sizeof(*program));
	if (!program->verdict && ++interpreter->attempts == MAX_ATTEMPTS)
		program->verdict = SCRIPT_UNKNOWN_BUILD;
	interpreter->is_refused = program->verdict && program->verdict != SCRIPT_KNOWN;
	if (interpreter->is_refused)
		explain(interpreters, process, file, program);
	return program->verdict == SCRIPT_KNOWN;
}

static void adopt(struct interpreters *interpreters, struct process *process,
		  const struct code_file *file)
{
	struct script_program own = file->interpreter->program, *program = &own;
	const struct mapping *mapping = mapping_with(process, file, program->known_offset);
	struct interpreter *interpreter = &process->interpreter;
	struct script_process *walked = &interpreter->walked;

	if (!mapping)
		return;

	uint64_t file_start = mapping->range.start - mapping->range.offset;
	uint64_t bias = file_start + program->known_offset - program->known_address;

	if (file->interpreter->runtime->complete &&
	    !complete(interpreters, process, file, bias, program))
		return;
	*interpreter = (struct interpreter){
		.runtime = file->interpreter->runtime,
		.walked = { .language = file->interpreter->program.language,
			    .bias = bias,
			    .salt = interpreters->salt },
		.file = mapping->file,
		.code = { mapping->range.start, mapping->range.end },
	};
	memcpy(walked->layout, program->layout, sizeof(walked->layout));
	walked->stamp = walked->bias << 16 ^ crc32(0, (const void *)walked, sizeof(*walked));
	memcpy(interpreter->jit_rows, program->jit_rows, sizeof(interpreter->jit_rows));
	for (size_t i = 0; i < MAX_ENTRY_SPANS; i++)
		interpreter->entry[i] = (struct offset_span){ file_start + program->entry[i].start,
							      file_start + program->entry[i].end };

	int failure = script_walker_add(&interpreters->walker, process->pid, walked);

	if (failure && file->interpreter->advised_target != process->target) {
		file->interpreter->advised_target = process->target;
		frame_writer_advise(interpreters->writer, process->target,
				    NO_FRAMES "the kernel refused their walk: %s.",
				    interpreter->runtime->title, file->path, strerror(-failure));
	}
}

static void consider(struct interpreters *interpreters, struct process *process,
		     struct code_file *file)
{
	const struct interpreter_file *found = examine(interpreters, file);

	if (!found->runtime || process->interpreter.runtime)
		return;
	if (found->program.verdict == SCRIPT_KNOWN)
		adopt(interpreters, process, file);
	else if (found->program.verdict || file->failure)
		process->interpreter.is_refused = true;
}

void interpreters_search(struct interpreters *interpreters, struct process *process,
			 uint64_t time_ns)
{
	if (!interpreters->files->loader->settings.want_user_stacks)
		return;
	array_for_each(mapping, &process->space.mappings)
		if (!process->interpreter.runtime && mapping->kind == MAPPING_FILE &&
		    script_runtime_of_path(mapping->path))
			consider(interpreters, process,
				 code_files_get(interpreters->files, process, mapping, time_ns));
}

void interpreters_meet_file(struct interpreters *interpreters, struct process *process,
			    struct code_file *file)
{
	consider(interpreters, process, file);

	struct interpreter_file *found = file->interpreter;

	/* A program that only starts the interpreter's library has its name too. */
	if (!found->runtime || process->interpreter.runtime ||
	    found->program.verdict == SCRIPT_KNOWN ||
	    (!found->program.verdict && process->interpreter.is_refused))
		return;
	explain(interpreters, process, file, &found->program);
}

void interpreters_note_sample(struct interpreters *interpreters, struct process *process,
			      const struct stack_event *event, const struct script_calls *script)
{
	struct interpreter *interpreter = &process->interpreter;

	if (!script || event->header.type != EVENT_SAMPLE || !interpreter->runtime->inexact_advice)
		return;
	array_for_each(call, &script->calls)
		if (call->flags & SCRIPT_INEXACT &&
		    ++interpreter->inexact_samples == NOTABLE_INEXACT_SAMPLES)
			frame_writer_advise(interpreters->writer, process->target, "%s",
					    interpreter->runtime->inexact_advice);
}

void interpreters_forget_process(struct interpreters *interpreters, const struct process *process)
{
	if (process->interpreter.runtime)
		script_walker_remove(&interpreters->walker, process->pid);
}

void interpreters_release(struct interpreters *interpreters)
{
	script_walker_release(&interpreters->walker);
}
