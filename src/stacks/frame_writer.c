#include "stacks/frame_writer.h"

#include <limits.h>
#include <stdarg.h>

#define MAX_RETIRED_AT_ONCE 4096

uint32_t frame_writer_define_file(struct frame_writer *writer, const char *path,
				  const struct description *description)
{
	struct file_record record = { ++writer->last_file, description->link_crc,
				      description->text_address, description->text_size };

	stream_put(writer->context->stream, RECORD_FILE, 0, &record, path, description->build_id,
		   description->link);
	return writer->last_file;
}

uint32_t frame_writer_define_in(struct frame_writer *writer, const char *language,
				struct frame_record place, const char *name)
{
	place.frame = ++writer->last_frame;
	if (language)
		stream_put(writer->context->stream, RECORD_FRAME, 0, &place, language);
	else
		stream_put(writer->context->stream, RECORD_FRAME, 0, &place);
	if (name && *name)
		frame_writer_name(writer, place.frame, name);
	return place.frame;
}

uint32_t frame_writer_define(struct frame_writer *writer, struct frame_record place,
			     const char *name)
{
	return frame_writer_define_in(writer, NULL, place, name);
}

uint32_t frame_writer_define_script(struct frame_writer *writer, const struct script_look *look)
{
	uint32_t frame = frame_writer_define_in(
		writer, look->language,
		(struct frame_record){ .kind = FRAME_JIT, .role = look->role }, look->name);

	if (*look->file)
		stream_put(writer->context->stream, RECORD_SOURCE, 0,
			   (&(struct source_record){ frame, look->line }), "", look->file);
	return frame;
}

void frame_writer_retire(struct frame_writer *writer, uint32_t file, const struct table *places)
{
	struct stream *stream = writer->context->stream;
	const uint32_t *frame = table_first(places);

	/* A file ends even if no stack had a frame of it. */
	for (bool must_tell = file; frame || must_tell; must_tell = false) {
		stream_begin(stream, RECORD_CODE_ENDED, stack_context_now(writer->context),
			     &(struct code_ended_record){ file }, sizeof(struct code_ended_record));
		for (int count = 0; frame && count < MAX_RETIRED_AT_ONCE;
		     count++, frame = table_next(frame))
			stream_add_bytes(stream, frame, sizeof(*frame));
		stream_end(stream);
	}
}

void frame_writer_retire_one(struct frame_writer *writer, uint32_t frame)
{
	struct stream *stream = writer->context->stream;

	stream_begin(stream, RECORD_CODE_ENDED, stack_context_now(writer->context),
		     &(struct code_ended_record){}, sizeof(struct code_ended_record));
	stream_add_bytes(stream, &frame, sizeof(frame));
	stream_end(stream);
}

void frame_writer_name(struct frame_writer *writer, uint32_t frame, const char *name)
{
	stream_put(writer->context->stream, RECORD_NAME, 0, &(struct name_record){ frame }, name);
}

void frame_writer_advise(struct frame_writer *writer, uint32_t target, const char *format, ...)
{
	char advice[2 * PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(advice, sizeof(advice), format, arguments);
	va_end(arguments);
	stream_put(writer->context->stream, RECORD_ADVICE, stack_context_now(writer->context),
		   (&(struct advice_record){ .target = target, .topic = ADVICE_ON_FILE }), advice);
}

uint32_t frame_writer_unknown(struct frame_writer *writer, enum frame_kind kind)
{
	if (!writer->unknown[kind])
		writer->unknown[kind] =
			frame_writer_define(writer, (struct frame_record){ .kind = kind }, NULL);
	return writer->unknown[kind];
}
