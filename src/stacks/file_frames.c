/*
 * Frames in programs and libraries. A frame gets its number at once, and its name later, when the
 * worker is asked for many together.
 */
#include "stacks/debug_frames.h"
#include "stacks/frame_type.h"

struct unnamed_frame {
	uint32_t frame;
	uint32_t target;
	bool has_name;
};

/* The new frames of one file. */
struct pending_names {
	struct frame_writer *writer;
	struct code_file *file;
	ARRAY(uint64_t) offsets;
	ARRAY(struct unnamed_frame) frames; /* one for each offset */
};

struct file_frames {
	struct frame_writer *writer;
	struct code_files *files;
	struct debug_frames debug;
	struct stored_files stored;
	struct table pending; /* by file number */
};

static void init(void *state, struct frame_writer *writer, struct code_files *files)
{
	struct file_frames *frames = state;

	*frames = (struct file_frames){
		.writer = writer,
		.files = files,
		.debug = { .writer = writer,
			   .stored = &frames->stored,
			   .search = { .files = files, .options = writer->context->options } },
		.stored = { .writer = writer, .search = &frames->debug.search },
	};
}

static void introduce(struct file_frames *frames, struct code_file *file, uint32_t target)
{
	file->record = frame_writer_define_file(frames->writer, file->path,
						code_files_describe(frames->files, file));
	if (frames->writer->context->options->fills_store && !file->failure)
		stored_files_add_program(&frames->stored, file, target);
}

static uint32_t define(struct file_frames *frames, const struct place *place)
{
	struct code_file *file = place->file;
	struct frame_record record = { .kind = FRAME_USER,
				       .file = file->record,
				       .offset = place->position,
				       .role = place->role };
	struct pending_names *pending = table_find_or_add(&frames->pending, &file->number,
							  sizeof(file->number), sizeof(*pending));

	if (frames->writer->context->options->wants_addresses)
		code_files_address(frames->files, file, record.offset, &record.address);

	uint32_t frame = frame_writer_define_in(frames->writer, place->language, record, NULL);

	pending->writer = frames->writer;
	pending->file = file;
	*array_add(&pending->offsets) = record.offset;
	*array_add(&pending->frames) =
		(struct unnamed_frame){ .frame = frame, .target = place->process->target };
	return frame;
}

static uint32_t number_of(struct file_frames *frames, const struct place *place)
{
	struct code_file *file = place->file;

	/* It may be a file of the host, mapped before its process entered the container. */
	if (!file || (frames->writer->context->options->hides_host_files && !file->stamp.ino))
		return frame_writer_unknown(frames->writer, FRAME_USER);
	if (!file->record)
		introduce(frames, file, place->process->target);
	if (place->event->time_ns < file->written_ns)
		return frame_writer_unknown(frames->writer, FRAME_USER);

	uint64_t key = place->position * FRAME_ROLE_COUNT + place->role;
	uint32_t *frame = table_find_or_add(&file->frames, &key, sizeof(key), sizeof(*frame));

	return *frame = *frame ?: define(frames, place);
}

static struct found_frame find(void *state, const struct place *place)
{
	return (struct found_frame){ .number = number_of(state, place) };
}

static void take_name(void *context, size_t index, const void *name, size_t size)
{
	struct pending_names *pending = context;
	struct unnamed_frame *frame = &pending->frames.items[index];

	frame->has_name = size > 1;
	if (frame->has_name)
		frame_writer_name(pending->writer, frame->frame, name);
}

/* runc starts from a mount of itself, which has no path. An assembly has advice of its own. */
static bool should_have_names(const struct code_file *file)
{
	return strcmp(file->path, "/") != 0 && !path_is_assembly(file->path);
}

static void ask_names(struct file_frames *frames, struct pending_names *pending)
{
	struct code_file *file = pending->file;
	uint32_t advised = NO_TARGET;
	int failure = code_files_ask_late(frames->files, file,
					  &(struct questions){ WORK_NAME, pending->offsets.items,
							       pending->offsets.count, take_name,
							       pending });

	for (size_t i = 0; i < pending->frames.count; i++) {
		const struct unnamed_frame *frame = &pending->frames.items[i];

		if (!failure) {
			debug_frames_add(&frames->debug, file, pending->offsets.items[i],
					 frame->frame, frame->has_name, frame->target);
		} else if (frame->target != advised && should_have_names(file)) {
			frame_writer_advise(frames->writer, frame->target,
					    ADVICE_NO_NAMES "%s: %s.", file->path,
					    code_files_explain(failure));
			advised = frame->target;
		}
	}
}

static void remove_pending(struct file_frames *frames, struct pending_names *pending)
{
	array_free(&pending->offsets);
	array_free(&pending->frames);
	table_remove(&frames->pending, pending);
}

static void ask_pending(void *state)
{
	struct file_frames *frames = state;

	table_for_each(struct pending_names, pending, &frames->pending) {
		ask_names(frames, pending);
		remove_pending(frames, pending);
	}
	debug_frames_poll(&frames->debug);
}

static void end_batch(void *state, uint64_t batch_ns)
{
	(void)batch_ns;
	stored_files_poll(&((struct file_frames *)state)->stored, false);
}

static void keep_files(void *state, uint64_t time_ns)
{
	struct file_frames *frames = state;

	debug_frames_mark(&frames->debug, time_ns);
	stored_files_mark(&frames->stored, time_ns);
}

static void end_interval(void *state, bool is_last)
{
	struct file_frames *frames = state;

	debug_frames_end_interval(&frames->debug, is_last);
	stored_files_poll(&frames->stored, is_last);
}

static void forget_file(void *state, const struct code_file *file)
{
	struct file_frames *frames = state;
	struct pending_names *pending =
		table_find(&frames->pending, &file->number, sizeof(file->number));

	if (pending)
		remove_pending(frames, pending);
	frame_writer_retire(frames->writer, file->record, &file->frames);
}

static void release(void *state)
{
	struct file_frames *frames = state;

	debug_frames_release(&frames->debug);
	stored_files_release(&frames->stored);
}

const struct frame_type file_frame_type = {
	.state_size = sizeof(struct file_frames),
	.init = init,
	.find = find,
	.ask_pending = ask_pending,
	.end_batch = end_batch,
	.keep_files = keep_files,
	.end_interval = end_interval,
	.forget_file = forget_file,
	.release = release,
};
