#include "stacks/late_names.h"

#include "base/cleanup.h"
#include "stacks/debug_frames.h"
#include "stream/reader.h"

#define DOWNLOAD_POLL_MS 100
#define MAX_HELD_FILES 16

struct noted_frame {
	uint64_t address;
	bool lacks[NEED_LINES + 1];
};

struct noted_file {
	struct record *record;
	ARRAY(char *) stored;
	ARRAY(uint32_t) frames;
	bool is_settled[NEED_LINES + 1];
};

struct late_names {
	const struct stack_options *options;
	bool trusts_paths;
	ARRAY(struct noted_file) files;
	ARRAY(struct noted_frame) frames;

	struct roots no_roots;
	struct code_files held;
	struct debug_search search;
	struct downloads downloads;
	struct stream *stream;
	const struct late_listener *listener;
	struct table told;
};

struct late_names *late_names_new(const struct stack_options *options)
{
	struct late_names *late = must_new(struct late_names);

	*late = (struct late_names){ .options = options,
				     .held.roots = &late->no_roots,
				     .search = { .files = &late->held, .options = options } };
	return late;
}

void late_names_free(struct late_names *late)
{
	if (!late)
		return;
	array_for_each(file, &late->files) {
		array_for_each(name, &file->stored)
			free(*name);
		array_free(&file->stored);
		array_free(&file->frames);
		free(file->record);
	}
	array_free(&late->files);
	array_free(&late->frames);
	table_clear(&late->told);
	downloads_release(&late->downloads);
	debug_search_release(&late->search);
	code_files_sweep(&late->held, UINT64_MAX);
	symbolizer_free(late->held.symbolizer);
	free(late);
}

void late_names_note(struct late_names *late, const struct record *record)
{
	const struct frame_record *frame = record_body(record);
	/* Each of these bodies starts with the number of a file or a frame. */
	uint32_t index = *(const uint32_t *)record_body(record) - 1;

	if (record->type == RECORD_FILE) {
		array_add(&late->files)->record = must_copy(record, record->size);
	} else if (record->type == RECORD_STORED && index < late->files.count) {
		*array_add(&late->files.items[index].stored) =
			must_copy_string(record_string(record, 0));
	} else if (record->type == RECORD_FRAME) {
		*array_add(&late->frames) =
			(struct noted_frame){ frame->address, { true, late->options->want_lines } };
		if (frame->file && frame->address)
			*array_add(&late->files.items[frame->file - 1].frames) = frame->frame;
	} else if (record->type == RECORD_NAME || record->type == RECORD_SOURCE) {
		late->frames.items[index]
			.lacks[record->type == RECORD_NAME ? NEED_SYMBOLS : NEED_LINES] = false;
	}
}

/* Frees the sentence. */
static void tell_once(struct late_names *late, char *sentence)
{
	if (!table_find(&late->told, sentence, strlen(sentence))) {
		table_add(&late->told, sentence, strlen(sentence), 0);
		late->listener->on_trouble(sentence);
	}
	free(sentence);
}

static struct debug_query query_of(const struct noted_file *file, enum debug_need need)
{
	const struct file_record *facts = record_body(file->record);
	struct debug_query query = { .need = need,
				     .path = (char *)record_string(file->record, 0),
				     .description = { .text_address = facts->text_address,
						      .text_size = facts->text_size,
						      .link_crc = facts->link_crc } };

	strncpy(query.description.build_id, record_string(file->record, 1),
		sizeof(query.description.build_id) - 1);
	strncpy(query.description.link, record_string(file->record, 2),
		sizeof(query.description.link) - 1);
	description_sanitize(&query.description);
	return query;
}

/* Sets `*found`, perhaps to NULL. Returns false while it is being downloaded. */
static bool find(struct late_names *late, const struct noted_file *file,
		 const struct debug_query *query, struct code_file **found)
{
	const char *path;

	*found = NULL;
	array_for_each(name, &file->stored)
		*found = *found ?: debug_search_try_stored(&late->search, query, *name);
	if (!*found && late->trusts_paths)
		*found = debug_search_try(&late->search, query, query->path);
	*found = *found ?: debug_search_find(&late->search, query);
	if (*found)
		return true;

	int result = downloads_get(&late->downloads, debug_query_build_id(query), &path);

	if (result == 0)
		*found = debug_search_try(&late->search, query, path);
	else if (result != -ENOENT && result != -EINPROGRESS)
		tell_once(late, must_format("No debug files from DEBUGINFOD_URLS: %s.",
					    downloads_explain(result)));
	return result != -EINPROGRESS;
}

static bool provide_alt(struct late_names *late, const struct noted_file *file,
			struct code_file *with_lines)
{
	struct debug_query query = debug_query_for(&late->held, with_lines, NEED_ALT);
	struct code_file *alt = NULL;

	if (*query.description.alt_build_id && !find(late, file, &query, &alt))
		return false;
	code_files_adopt_alt(&late->held, with_lines, alt);
	return true;
}

static void list_lacking(const struct late_names *late, const struct noted_file *file,
			 enum debug_need need, struct waiting_frames *waiting)
{
	array_for_each(number, &file->frames) {
		const struct noted_frame *frame = &late->frames.items[*number - 1];

		if (frame->lacks[need])
			waiting_frames_add(waiting, *number, frame->address);
	}
}

/* Returns false if it must be called again after a download. */
static bool settle(struct late_names *late, const struct noted_file *file, enum debug_need need)
{
	struct debug_query query = query_of(file, need);
	cleanup(waiting_frames_clear) struct waiting_frames waiting = {};
	struct code_file *found;

	list_lacking(late, file, need, &waiting);
	if (!waiting.frames.count)
		return true;
	if (!find(late, file, &query, &found) ||
	    (found && need == NEED_LINES && !provide_alt(late, file, found)))
		return false;
	if (!found && need == NEED_LINES && *query.path == '/')
		tell_once(
			late,
			must_format(
				"No lines for %s: give its debug file with --debug-dir, or to `ctbpf store add`.",
				query.path));

	int result =
		found ? debug_frames_complete(&late->held, found, need, &waiting, late->stream) : 0;

	if (result < 0)
		tell_once(late, must_format("No debug information from %s: %s.", found->path,
					    code_files_explain(result)));
	return true;
}

int late_names_find(struct late_names *late, struct stream *stream, bool trusts_paths,
		    const struct late_listener *listener, struct error *err)
{
	size_t done = 0, total = late->files.count * (NEED_LINES + 1);

	late->stream = stream;
	late->trusts_paths = trusts_paths;
	late->listener = listener;
	late->held.symbolizer = symbolizer_new(err);
	if (!late->held.symbolizer)
		return -EIO;
	while (done < total) {
		array_for_each(file, &late->files) {
			for (enum debug_need need = 0; need <= NEED_LINES; need++) {
				if (!file->is_settled[need] &&
				    (file->is_settled[need] = settle(late, file, need)))
					done++;
				listener->on_progress(done, total);
			}
			/* Unpacked DWARF is large, so few files are held at a time. */
			if (table_count(&late->held.by_number) > MAX_HELD_FILES)
				code_files_sweep(&late->held, 1);
		}
		downloads_poll(&late->downloads, DOWNLOAD_POLL_MS);
	}
	return 0;
}
