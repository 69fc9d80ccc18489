#include "model/code.h"

#include "stream/reader.h"

/* NULL for "". */
static const char *intern(struct code *code, const char *string)
{
	return *string ? table_key(table_find_or_add(&code->strings, string, strlen(string), 0))
		       : NULL;
}

bool code_add_file(struct code *code, const struct record *record)
{
	const struct file_record *file = record_body(record);

	if (file->file != code->files.count + 1)
		return false;
	*array_add(&code->files) =
		(struct code_source){ intern(code, record_string(record, 0)) ?: "",
				      intern(code, record_string(record, 1)) };
	return true;
}

bool code_add_frame(struct code *code, const struct record *record)
{
	const struct frame_record *frame = record_body(record);

	if (frame->frame != code->frames.count + 1 || frame->file > code->files.count ||
	    frame->kind > FRAME_JIT)
		return false;
	*array_add(&code->frames) =
		(struct frame){ .kind = frame->kind, .file = frame->file, .offset = frame->offset };
	return true;
}

bool code_add_name(struct code *code, const struct record *record)
{
	const struct name_record *name = record_body(record);

	if (!name->frame || name->frame > code->frames.count)
		return false;
	code->frames.items[name->frame - 1].name = intern(code, record_string(record, 0));
	return true;
}

bool code_add_source(struct code *code, const struct record *record)
{
	const struct source_record *source = record_body(record);

	if (!source->frame || source->frame > code->frames.count)
		return false;
	*array_add(&code->frames.items[source->frame - 1].sources) =
		(struct source_line){ intern(code, record_string(record, 0)),
				      intern(code, record_string(record, 1)), source->line };
	return true;
}

bool code_has_frames(const struct code *code, const struct record *record)
{
	size_t size;
	const uint32_t *frames = record_tail(record, &size);

	for (size_t i = 0; i < size / sizeof(*frames); i++)
		if (!frames[i] || frames[i] > code->frames.count)
			return false;
	return true;
}

void code_release(struct code *code)
{
	array_for_each(frame, &code->frames)
		array_free(&frame->sources);
	array_free(&code->files);
	array_free(&code->frames);
	table_clear(&code->strings);
}
