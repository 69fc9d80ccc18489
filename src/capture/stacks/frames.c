#include "capture/stacks/frames.h"

#include "base/cleanup.h"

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
	uint64_t time_ns = trace_now(frames->tracer);

	stream_put(frames->tracer->stream, RECORD_FRAME, time_ns, &record);
	if (name && *name)
		stream_put(frames->tracer->stream, RECORD_NAME, time_ns,
			   &(struct name_record){ record.frame }, name);
	return record.frame;
}

uint32_t frames_unknown(struct frames *frames, enum frame_kind kind)
{
	if (!frames->unknown[kind])
		frames->unknown[kind] = frames_define(frames, kind, 0, 0, NULL);
	return frames->unknown[kind];
}

static const char *describe_failure(int failure)
{
	switch (failure) {
	case -ESTALE:
		return "it was changed or replaced after the program mapped it";
	case -ENOENT:
		return "it was gone before it could be opened";
	case -EBADFD:
		return "it is no longer a regular file";
	case -ENOEXEC:
		return "it is not an ELF file that can be read";
	case -ETIMEDOUT:
		return "reading it took too long";
	case -EPIPE:
		return "the process that reads it died";
	default:
		return strerror(-failure);
	}
}

static void advise_of_failure(struct frames *frames, const struct code_file *file, uint32_t target)
{
	cleanup_free char *advice =
		must_format("No names from %s: %s.", file->path, describe_failure(file->failure));

	stream_put(frames->tracer->stream, RECORD_ADVICE, trace_now(frames->tracer),
		   &(struct advice_record){ target }, advice);
}

static uint32_t frames_in_file(struct frames *frames, struct code_file *file, uint64_t offset,
			       uint32_t target)
{
	uint32_t *frame = table_find_or_add(&file->frames, &offset, sizeof(offset), sizeof(*frame));
	const void *build_id = NULL, *name = NULL;

	if (*frame)
		return *frame;
	if (!file->record) {
		code_files_ask(frames->files, file, WORK_BUILD_ID, 0, &build_id);
		file->record = frames_define_file(frames, file->path, build_id);
	}
	code_files_ask(frames->files, file, WORK_NAME, offset, &name);
	if (file->failure)
		advise_of_failure(frames, file, target);
	return *frame = frames_define(frames, FRAME_USER, file->record, offset, name);
}

uint32_t frames_in_process(struct frames *frames, struct process *process, struct mapping *mapping,
			   uint64_t address, uint64_t time_ns)
{
	if (mapping->kind == MAPPING_ANONYMOUS)
		return frames_unknown(frames, FRAME_JIT);
	return frames_in_file(frames, code_files_get(frames->files, process, mapping, time_ns),
			      mapping_offset_of(mapping, address), process->target);
}

void frames_release(struct frames *frames)
{
	table_clear(&frames->kernel_by_address);
	table_clear(&frames->kernel_by_text);
	table_clear(&frames->kernel_files);
}
