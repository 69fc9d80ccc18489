#include "capture/stacks/frames.h"

#include <stdarg.h>

#include "base/parse.h"
#include "capture/stacks/jit_runtimes.h"

uint32_t frames_define_file(struct frames *frames, const char *path, const char *build_id)
{
	struct file_record record = { ++frames->last_file };

	stream_put(frames->tracer->stream, RECORD_FILE, trace_now(frames->tracer), &record, path,
		   build_id);
	return frames->last_file;
}

uint32_t frames_define(struct frames *frames, enum frame_kind kind, uint32_t file, uint64_t offset,
		       const char *name)
{
	struct frame_record record = { ++frames->last_frame, file, offset, kind };

	stream_put(frames->tracer->stream, RECORD_FRAME, trace_now(frames->tracer), &record);
	if (name && *name)
		frames_name(frames, record.frame, name);
	return record.frame;
}

void frames_name(struct frames *frames, uint32_t frame, const char *name)
{
	stream_put(frames->tracer->stream, RECORD_NAME, trace_now(frames->tracer),
		   &(struct name_record){ frame }, name);
}

void frames_advise(struct frames *frames, uint32_t target, const char *format, ...)
{
	char advice[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(advice, sizeof(advice), format, arguments);
	va_end(arguments);
	stream_put(frames->tracer->stream, RECORD_ADVICE, trace_now(frames->tracer),
		   &(struct advice_record){ target }, advice);
}

uint32_t frames_unknown(struct frames *frames, enum frame_kind kind)
{
	if (!frames->unknown[kind])
		frames->unknown[kind] = frames_define(frames, kind, 0, 0, NULL);
	return frames->unknown[kind];
}

static void introduce(struct frames *frames, struct code_file *file)
{
	const struct jit_runtime *runtime = jit_runtime_of_file(file->path);

	file->is_interpreter = runtime && runtime->is_interpreter;
	file->record = frames_define_file(frames, file->path,
					  code_files_describe(frames->files, file)->build_id);
}

static uint32_t frames_in_file(struct frames *frames, struct code_file *file, uint64_t offset,
			       uint32_t target)
{
	uint32_t *frame = table_find_or_add(&file->frames, &offset, sizeof(offset), sizeof(*frame));
	const void *name = NULL;

	if (*frame)
		return *frame;

	bool has_name = code_files_ask(frames->files, file, WORK_NAME, offset, &name) > 1;

	*frame = frames_define(frames, FRAME_USER, file->record, offset, name);
	if (!file->failure)
		debug_frames_add(frames, file, offset, *frame, has_name, target);
	/* runc starts each container from a private mount of itself, which has no path. */
	else if (strcmp(file->path, "/") != 0)
		frames_advise(frames, target, "No names from %s: %s.", file->path,
			      code_files_explain(file->failure));
	return *frame;
}

uint32_t frames_in_process(struct frames *frames, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time_ns)
{
	if (mapping->kind == MAPPING_ANONYMOUS)
		return jit_frames_at(frames, process, address, time_ns);

	struct code_file *file = code_files_get(frames->files, process, mapping, time_ns);

	if (!file->record)
		introduce(frames, file);
	/* .NET, for one, maps its code twice, so that no page is both writable and executable. */
	if (file->failure == -ENOEXEC && after_prefix(file->path, "/memfd:"))
		return jit_frames_at(frames, process, address, time_ns);
	if (file->written_ns &&
	    loader_wall_time_ns(&frames->tracer->loader, time_ns) < file->written_ns)
		return frames_unknown(frames, FRAME_USER);
	if (file->is_interpreter)
		jit_frames_expect(frames, process);
	return frames_in_file(frames, file, mapping_offset_of(mapping, address), process->target);
}

void frames_end_batch(struct frames *frames, uint64_t batch_ns)
{
	jit_frames_end_batch(frames, batch_ns);
	debug_frames_poll(frames);
}

void frames_end_interval(struct frames *frames)
{
	jit_frames_end_interval(frames);
	debug_frames_end_interval(frames, !frames->tracer->loader.bpf->bss->tracing);
}

void frames_release(struct frames *frames)
{
	debug_frames_release(frames);
	table_clear(&frames->kernel_by_address);
	table_clear(&frames->kernel_by_text);
	table_clear(&frames->kernel_files);
}
