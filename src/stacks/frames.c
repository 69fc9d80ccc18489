#include "stacks/frames.h"

#include <stdarg.h>

#include "stacks/jit_runtimes.h"

#define MAX_RETIRED_AT_ONCE 4096

uint32_t frames_define_file(struct frames *frames, const char *path,
			    const struct description *description)
{
	struct file_record record = { ++frames->last_file, description->link_crc,
				      description->text_address, description->text_size };

	stream_put(frames->context->stream, RECORD_FILE, 0, &record, path, description->build_id,
		   description->link);
	return frames->last_file;
}

uint32_t frames_define(struct frames *frames, struct frame_record place, const char *name)
{
	place.frame = ++frames->last_frame;
	stream_put(frames->context->stream, RECORD_FRAME, 0, &place);
	if (name && *name)
		frames_name(frames, place.frame, name);
	return place.frame;
}

void frames_retire(struct frames *frames, uint32_t file, const struct table *places)
{
	struct stream *stream = frames->context->stream;
	const uint32_t *frame = table_first(places);

	/* A file ends even if no stack had a frame of it. */
	for (bool must_tell = file; frame || must_tell; must_tell = false) {
		stream_begin(stream, RECORD_CODE_ENDED, stack_context_now(frames->context),
			     &(struct code_ended_record){ file }, sizeof(struct code_ended_record));
		for (int count = 0; frame && count < MAX_RETIRED_AT_ONCE;
		     count++, frame = table_next(frame))
			stream_add_bytes(stream, frame, sizeof(*frame));
		stream_end(stream);
	}
}

void frames_name(struct frames *frames, uint32_t frame, const char *name)
{
	stream_put(frames->context->stream, RECORD_NAME, 0, &(struct name_record){ frame }, name);
}

void frames_advise(struct frames *frames, uint32_t target, const char *format, ...)
{
	char advice[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(advice, sizeof(advice), format, arguments);
	va_end(arguments);
	stream_put(frames->context->stream, RECORD_ADVICE, stack_context_now(frames->context),
		   (&(struct advice_record){ .target = target, .topic = ADVICE_ON_FILE }), advice);
}

uint32_t frames_unknown(struct frames *frames, enum frame_kind kind)
{
	if (!frames->unknown[kind])
		frames->unknown[kind] =
			frames_define(frames, (struct frame_record){ .kind = kind }, NULL);
	return frames->unknown[kind];
}

static void introduce(struct frames *frames, struct code_file *file, uint32_t target)
{
	const struct jit_runtime *runtime = jit_runtime_of_file(file->path);

	file->is_interpreter = runtime && runtime->is_interpreter;
	file->record =
		frames_define_file(frames, file->path, code_files_describe(frames->files, file));
	if (frames->context->options->fills_store && !file->failure)
		stored_files_add_program(frames, file, target);
}

static uint32_t frames_in_file(struct frames *frames, struct code_file *file, uint64_t offset,
			       uint32_t target)
{
	uint32_t *frame = table_find_or_add(&file->frames, &offset, sizeof(offset), sizeof(*frame));
	const void *name = NULL;

	if (*frame)
		return *frame;

	struct frame_record place = { .kind = FRAME_USER, .file = file->record, .offset = offset };

	if (frames->context->options->wants_addresses)
		code_files_address(frames->files, file, offset, &place.address);

	bool has_name = code_files_ask(frames->files, file, WORK_NAME, offset, &name) > 1;

	*frame = frames_define(frames, place, name);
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
	struct code_file *file =
		code_files_get_unless_generated(frames->files, process, mapping, time_ns);

	if (!file)
		return jit_frames_at(frames, process, address, time_ns);
	/* It may be a file of the host, mapped before its process entered the container. */
	if (frames->context->options->hides_host_files && !file->stamp.ino)
		return frames_unknown(frames, FRAME_USER);
	if (!file->record)
		introduce(frames, file, process->target);
	if (file->written_ns &&
	    loader_wall_time_ns(frames->context->loader, time_ns) < file->written_ns)
		return frames_unknown(frames, FRAME_USER);
	if (file->is_interpreter)
		jit_frames_expect(frames, process);
	return frames_in_file(frames, file, mapping_offset_of(mapping, address), process->target);
}

void frames_end_batch(struct frames *frames, uint64_t batch_ns)
{
	jit_frames_end_batch(frames, batch_ns);
	debug_frames_poll(frames);
	stored_files_poll(frames, false);
}

void frames_end_interval(struct frames *frames)
{
	bool is_last = !frames->context->loader->live->tracing;

	frames_sweep_kernel(frames);
	jit_frames_end_interval(frames);
	debug_frames_end_interval(frames, is_last);
	stored_files_poll(frames, is_last);
}

void frames_release(struct frames *frames)
{
	debug_frames_release(frames);
	stored_files_release(&frames->stored);
	table_clear(&frames->kernel_by_address);
	table_clear(&frames->kernel_by_text);
	table_clear(&frames->kernel_files);
}
