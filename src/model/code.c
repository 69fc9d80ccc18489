#include "model/code.h"

#include <sys/param.h>

#include "stream/reader.h"

/* NULL for "". */
static const char *intern(struct code *code, const char *string)
{
	if (!*string)
		return NULL;

	size_t *users = table_find_or_add(&code->strings, string, strlen(string), sizeof(*users));

	++*users;
	return table_key(users);
}

static void let_go(struct code *code, const char *string)
{
	size_t *users = string ? table_find(&code->strings, string, strlen(string)) : NULL;

	if (users && !--*users)
		table_remove(&code->strings, users);
}

static bool is_defined(const struct code *code, uint64_t number)
{
	return number && number <= code->frames.count;
}

static void *find_in(const struct numbered *all, uint64_t number)
{
	return number <= all->count
		       ? table_find(&all->by_number, &(uint32_t){ number }, sizeof(uint32_t))
		       : NULL;
}

static void *add_to(struct numbered *all, size_t size)
{
	return table_add(&all->by_number, &(uint32_t){ ++all->count }, sizeof(uint32_t), size);
}

static struct frame *find(const struct code *code, uint64_t number)
{
	return find_in(&code->frames, number);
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
	*(struct code_source *)add_to(&code->files, sizeof(struct code_source)) =
		(struct code_source){ .path = intern(code, record_string(record, 0)) ?: "",
				      .build_id = intern(code, record_string(record, 1)) };
	return true;
}

static bool is_dispatch(const struct frame *frame)
{
	if (frame->role == FRAME_IS_HELPER)
		return !frame->name ||
		       (frame->runtime && script_is_dispatch(frame->runtime, frame->name));
	/* What a perf map names is a script's function. */
	return frame->role == FRAME_IS_DISPATCH && !(frame->kind == FRAME_JIT && frame->name);
}

bool code_add_frame(struct code *code, const struct record *record)
{
	const struct frame_record *frame = record_body(record);

	if (frame->frame != code->frames.count + 1 || frame->file > code->files.count ||
	    frame->kind >= FRAME_KIND_COUNT)
		return false;

	struct code_source *file = find_in(&code->files, frame->file);

	if (file)
		file->frame_count++;

	struct frame *added = add_to(&code->frames, sizeof(*added));

	*added = (struct frame){ .kind = frame->kind,
				 .role = frame->role < FRAME_ROLE_COUNT ? frame->role
									: FRAME_IS_NATIVE,
				 .runtime = script_runtime_named(record_string(record, 0)),
				 .file = file ? frame->file : 0,
				 .offset = frame->offset };
	added->is_dispatch = is_dispatch(added);
	return true;
}

static void drop_sources(struct code *code, struct frame *frame)
{
	array_for_each(source, &frame->sources) {
		let_go(code, source->function);
		let_go(code, source->path);
	}
	array_free(&frame->sources);
}

bool code_add_name(struct code *code, const struct record *record)
{
	const struct name_record *name = record_body(record);
	struct frame *frame = find(code, name->frame);

	if (frame && frame->name && frame->kind == FRAME_JIT && frame->role != FRAME_IS_DISPATCH) {
		frame->role = FRAME_IS_NATIVE;
		drop_sources(code, frame);
	}
	if (frame) {
		let_go(code, frame->name);
		frame->name = intern(code, record_string(record, 0));
		frame->is_dispatch = is_dispatch(frame);
	}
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
			frame->used_ns = MAX(frame->used_ns, record->time_ns);
		else if (!is_defined(code, numbers[i]))
			return false;
	}
	return true;
}

static void free_file_if_unused(struct code *code, struct code_source *file)
{
	if (!file->has_ended || file->frame_count)
		return;
	let_go(code, file->path);
	let_go(code, file->build_id);
	table_remove(&code->files.by_number, file);
}

bool code_end_frames(struct code *code, const struct record *record)
{
	const struct code_ended_record *ended = record_body(record);
	struct code_source *file = find_in(&code->files, ended->file);
	size_t size;
	const void *numbers = record_tail(record, &size);

	if (!code_use_frames(code, record))
		return false;
	if (size)
		memcpy(array_extend(&code->ended, size / sizeof(uint32_t)), numbers, size);
	if (file) {
		file->has_ended = true;
		free_file_if_unused(code, file);
	}
	return true;
}

static void free_frame(struct code *code, struct frame *frame)
{
	if (!frame)
		return;

	struct code_source *file = find_in(&code->files, frame->file);

	let_go(code, frame->name);
	drop_sources(code, frame);
	table_remove(&code->frames.by_number, frame);
	if (file) {
		file->frame_count--;
		free_file_if_unused(code, file);
	}
}

void code_sweep(struct code *code, uint64_t now_ns)
{
	size_t kept = 0;

	array_for_each(number, &code->ended) {
		if (code_frame(code, *number)->used_ns + LATE_USE_NS < now_ns)
			free_frame(code, find(code, *number));
		else
			code->ended.items[kept++] = *number;
	}
	code->ended.count = kept;
}

void code_release(struct code *code)
{
	table_for_each(struct frame, frame, &code->frames.by_number)
		array_free(&frame->sources);
	table_clear(&code->frames.by_number);
	table_clear(&code->files.by_number);
	array_free(&code->ended);
	table_clear(&code->strings);
}
