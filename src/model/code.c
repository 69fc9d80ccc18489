#include "model/code.h"

#include "stream/reader.h"

/* NULL for "". */
static const char *intern(struct code *code, const char *string)
{
	return *string ? table_key(table_find_or_add(&code->strings, string, strlen(string), 0))
		       : NULL;
}

static bool is_defined(const struct code *code, uint64_t number)
{
	return number && number <= code->frames.count;
}

static struct frame_page **page_of(const struct code *code, uint32_t number)
{
	return &code->frames.pages.items[(number - 1) / PAGE_FRAMES];
}

static struct frame *find(const struct code *code, uint64_t number)
{
	const struct frame_page *page = is_defined(code, number) ? *page_of(code, number) : NULL;

	return page ? page->frames[(number - 1) % PAGE_FRAMES] : NULL;
}

const struct frame *code_frame(const struct code *code, uint32_t number)
{
	static const struct frame unknown;

	return find(code, number) ?: &unknown;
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
	if (code->frames.count++ % PAGE_FRAMES == 0)
		*array_add(&code->frames.pages) = must_new(struct frame_page);
	(*page_of(code, frame->frame))->frames[(frame->frame - 1) % PAGE_FRAMES] = must_copy(
		&(struct frame){
			.kind = frame->kind, .file = frame->file, .offset = frame->offset },
		sizeof(struct frame));
	return true;
}

bool code_add_name(struct code *code, const struct record *record)
{
	const struct name_record *name = record_body(record);
	struct frame *frame = find(code, name->frame);

	if (frame)
		frame->name = intern(code, record_string(record, 0));
	return is_defined(code, name->frame);
}

bool code_add_source(struct code *code, const struct record *record)
{
	const struct source_record *source = record_body(record);
	struct frame *frame = find(code, source->frame);

	if (frame)
		*array_add(&frame->sources) =
			(struct source_line){ intern(code, record_string(record, 0)),
					      intern(code, record_string(record, 1)),
					      source->line };
	return is_defined(code, source->frame);
}

bool code_use_frames(struct code *code, const struct record *record)
{
	size_t size;
	const uint32_t *numbers = record_tail(record, &size);

	for (size_t i = 0; i < size / sizeof(*numbers); i++) {
		struct frame *frame = find(code, numbers[i]);

		if (frame)
			frame->used_ns = record->time_ns;
		else if (!is_defined(code, numbers[i]))
			return false;
	}
	return true;
}

bool code_end_frames(struct code *code, const struct record *record)
{
	size_t size;
	const void *numbers = record_tail(record, &size);

	if (!code_use_frames(code, record))
		return false;
	memcpy(array_extend(&code->ended, size / sizeof(uint32_t)), numbers, size);
	return true;
}

static void free_frame(struct code *code, uint32_t number)
{
	struct frame_page **page = page_of(code, number);
	struct frame *frame = find(code, number);

	if (!frame)
		return;
	array_free(&frame->sources);
	free(frame);
	(*page)->frames[(number - 1) % PAGE_FRAMES] = NULL;
	if (++(*page)->freed_count == PAGE_FRAMES) {
		free(*page);
		*page = NULL;
	}
}

void code_sweep(struct code *code, uint64_t now_ns)
{
	size_t kept = 0;

	array_for_each(number, &code->ended) {
		if (code_frame(code, *number)->used_ns + LATE_USE_NS < now_ns)
			free_frame(code, *number);
		else
			code->ended.items[kept++] = *number;
	}
	code->ended.count = kept;
}

void code_release(struct code *code)
{
	for (size_t number = 1; number <= code->frames.count; number++)
		free_frame(code, number);
	array_for_each(page, &code->frames.pages)
		free(*page);
	array_free(&code->files);
	array_free(&code->frames.pages);
	array_free(&code->ended);
	table_clear(&code->strings);
}
