#include "stacks/interpreters.h"

#include <sys/random.h>
#include <zlib.h>

#define NO_FRAMES "No %s frames from %s: "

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

static void adopt(struct interpreters *interpreters, struct process *process,
		  const struct code_file *file)
{
	const struct script_program *program = &file->interpreter->program;
	const struct mapping *mapping = mapping_with(process, file, program->known_offset);
	struct interpreter *interpreter = &process->interpreter;
	struct script_process *walked = &interpreter->walked;

	if (!mapping)
		return;

	uint64_t file_start = mapping->range.start - mapping->range.offset;

	*interpreter = (struct interpreter){
		.runtime = file->interpreter->runtime,
		.walked = { .language = program->language,
			    .bias = file_start + program->known_offset - program->known_address,
			    .salt = interpreters->salt },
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

static void explain(struct interpreters *interpreters, const struct process *process,
		    const struct code_file *file)
{
	const struct script_program *program = &file->interpreter->program;
	const struct script_runtime *runtime = file->interpreter->runtime;
	struct frame_writer *writer = interpreters->writer;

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
				    NO_FRAMES "this ctbpf does not know version %u.%u.",
				    runtime->title, file->path, program->major, program->minor);
	else
		frame_writer_advise(writer, process->target,
				    NO_FRAMES "this ctbpf does not know its version.",
				    runtime->title, file->path);
}

void interpreters_meet_file(struct interpreters *interpreters, struct process *process,
			    struct code_file *file)
{
	consider(interpreters, process, file);

	struct interpreter_file *found = file->interpreter;

	/* A program that only starts the interpreter's library has its name too. */
	if (!found->runtime || process->interpreter.runtime ||
	    found->program.verdict == SCRIPT_KNOWN || found->advised_target == process->target ||
	    (!found->program.verdict && process->interpreter.is_refused))
		return;
	found->advised_target = process->target;
	explain(interpreters, process, file);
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
