#include "stacks/debug_frames.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"

/* What a dead server can add to Ctrl-C. */
#define LAST_PATIENCE_NS (2 * NS_PER_SECOND)

enum stage {
	STAGE_SEARCH,
	STAGE_DOWNLOAD,
	STAGE_SETTLED,
};

enum urgency {
	/* Unpacking DWARF takes long enough for a short process to come and go unseen. */
	LINES_CAN_WAIT,
	LINES_ARE_DUE,
	LAST_CHANCE,
};

/* The search for one thing that one file lacks. */
struct lookup {
	uint32_t owner;
	uint32_t owner_record;
	uint32_t target; /* that last needed it */
	struct debug_query query;
	enum stage stage;
	uint32_t found;
	struct waiting_frames waiting;
};

static struct lookup *lookup_for(struct debug_frames *debug, struct code_file *file,
				 enum debug_need need, uint32_t target)
{
	const uint32_t key[] = { file->number, need };
	struct lookup *lookup =
		table_find_or_add(&debug->lookups, key, sizeof(key), sizeof(*lookup));

	if (!lookup->owner) {
		lookup->query = debug_query_for(debug->search.files, file, need);
		lookup->query.path = must_copy_string(file->path);
	}
	lookup->owner = file->number;
	lookup->owner_record = file->record;
	lookup->target = target;
	return lookup;
}

static struct code_file *search(struct debug_frames *debug, const struct lookup *lookup)
{
	struct code_file *owner = code_files_find(debug->search.files, lookup->owner);

	if (lookup->query.need == NEED_LINES && lookup->query.description.has_lines && owner &&
	    !owner->has_harmful_debug)
		return owner;
	return debug_search_find(&debug->search, &lookup->query);
}

static struct code_file *download(struct debug_frames *debug, struct lookup *lookup)
{
	const char *path;
	int result = downloads_get(&debug->downloads, debug_query_build_id(&lookup->query), &path);

	if (result == -EINPROGRESS)
		return NULL;
	lookup->stage = STAGE_SETTLED;
	if (result < 0 && result != -ENOENT)
		frame_writer_advise(debug->writer, lookup->target,
				    "No debug files from DEBUGINFOD_URLS: %s.",
				    downloads_explain(result));

	struct code_file *found =
		result < 0 ? NULL : debug_search_try(&debug->search, &lookup->query, path);

	if (found && lookup->owner_record && debug->writer->context->options->fills_store)
		stored_files_add(debug->stored, found, lookup->owner_record, lookup->target);
	return found;
}

/* Takes the lookup as far as it can go now. Returns the file if this call found it. */
static struct code_file *advance(struct debug_frames *debug, struct lookup *lookup)
{
	struct code_file *found = NULL;

	if (lookup->stage == STAGE_SEARCH) {
		found = search(debug, lookup);
		lookup->stage = found ? STAGE_SETTLED : STAGE_DOWNLOAD;
	}
	return lookup->stage == STAGE_DOWNLOAD ? download(debug, lookup) : found;
}

static struct code_file *resolve(struct debug_frames *debug, struct lookup *lookup)
{
	struct code_file *file = code_files_find(debug->search.files, lookup->found);

	if (file && !file->failure)
		return file;
	/* It has changed, or was lost with the worker. */
	if (lookup->found)
		lookup->stage = STAGE_SEARCH;
	file = advance(debug, lookup);
	lookup->found = file ? file->number : 0;
	if (file)
		file->used_ns = loader_now_ns(debug->writer->context->loader);
	return file;
}

/* Returns false while the alt file is on its way. */
static bool provide_alt(struct debug_frames *debug, struct code_file *file, uint32_t target)
{
	if (!*code_files_describe(debug->search.files, file)->alt_build_id)
		return true;

	struct lookup *lookup = lookup_for(debug, file, NEED_ALT, target);

	code_files_adopt_alt(debug->search.files, file, advance(debug, lookup));
	return lookup->stage == STAGE_SETTLED;
}

static void put_sources(struct stream *stream, uint32_t frame, const char *levels, size_t size)
{
	const char *end = levels + size;

	while (end - levels > (ptrdiff_t)sizeof(uint32_t)) {
		struct source_record record = { .frame = frame };
		const char *function = levels + sizeof(record.line);
		const char *path = function + strlen(function) + 1;

		if (path >= end)
			return;
		memcpy(&record.line, levels, sizeof(record.line));
		stream_put(stream, RECORD_SOURCE, 0, &record, function, path);
		levels = path + strlen(path) + 1;
	}
}

void waiting_frames_add(struct waiting_frames *waiting, uint32_t frame, uint64_t address)
{
	*array_add(&waiting->frames) = frame;
	*array_add(&waiting->addresses) = address;
}

void waiting_frames_clear(struct waiting_frames *waiting)
{
	array_free(&waiting->frames);
	array_free(&waiting->addresses);
}

struct completion {
	enum debug_need need;
	const uint32_t *frames;
	struct stream *stream;
};

static void put_answer(void *context, size_t index, const void *answer, size_t size)
{
	const struct completion *completion = context;
	uint32_t frame = completion->frames[index];

	if (completion->need == NEED_LINES)
		put_sources(completion->stream, frame, answer, size);
	else if (size > 1)
		stream_put(completion->stream, RECORD_NAME, 0, &(struct name_record){ frame },
			   answer);
}

int debug_frames_complete(struct code_files *files, struct code_file *file, enum debug_need need,
			  const struct waiting_frames *waiting, struct stream *stream)
{
	struct completion completion = { need, waiting->frames.items, stream };
	struct questions questions = { need == NEED_LINES ? WORK_SOURCES : WORK_NAME_AT_ADDRESS,
				       waiting->addresses.items, waiting->addresses.count,
				       put_answer, &completion };
	int result = code_files_ask_debug(files, file, &questions);

	return result == -EPIPE || result == -ETIMEDOUT ? result : 0;
}

static void complete(struct debug_frames *debug, const struct lookup *lookup,
		     struct code_file *file)
{
	int result = debug_frames_complete(debug->search.files, file, lookup->query.need,
					   &lookup->waiting, debug->writer->context->stream);

	if (result < 0)
		frame_writer_advise(debug->writer, lookup->target,
				    "No debug information from %s: %s.", file->path,
				    code_files_explain(result));
}

static void serve(struct debug_frames *debug, struct lookup *lookup, enum urgency urgency)
{
	struct code_file *file = resolve(debug, lookup);
	bool is_ready = lookup->stage == STAGE_SETTLED;

	if (file && lookup->query.need == NEED_LINES)
		is_ready = provide_alt(debug, file, lookup->target) && urgency != LINES_CAN_WAIT;
	if (!is_ready && urgency != LAST_CHANCE)
		return;
	if (file)
		complete(debug, lookup, file);
	else if (!is_ready)
		frame_writer_advise(debug->writer, lookup->target,
				    "The debug file of %s was still being downloaded. "
				    "To have it next time: debuginfod-find debuginfo %s",
				    lookup->query.path, lookup->query.description.build_id);
	else if (lookup->query.need == NEED_LINES && lookup->query.origin == ORIGIN_CONTAINER)
		frame_writer_advise(
			debug->writer, lookup->target,
			"No lines for %s: build it with -g, or give its debug file with --debug-dir.",
			lookup->query.path);
	waiting_frames_clear(&lookup->waiting);
}

void debug_frames_add(struct debug_frames *debug, struct code_file *file, uint64_t offset,
		      uint32_t frame, bool has_name, uint32_t target)
{
	const bool needs[] = { [NEED_SYMBOLS] = !has_name,
			       [NEED_LINES] = debug->writer->context->options->want_lines };
	uint64_t address;

	if ((!needs[NEED_SYMBOLS] && !needs[NEED_LINES]) ||
	    !code_files_address(debug->search.files, file, offset, &address))
		return;
	for (enum debug_need need = 0; need < COUNT_OF(needs); need++) {
		if (!needs[need])
			continue;

		struct lookup *lookup = lookup_for(debug, file, need, target);

		waiting_frames_add(&lookup->waiting, frame, address);
		debug->has_new_frames = true;
	}
}

static void serve_all(struct debug_frames *debug, enum urgency urgency)
{
	table_for_each(struct lookup, lookup, &debug->lookups)
		if (lookup->waiting.frames.count)
			serve(debug, lookup, urgency);
}

void debug_frames_poll(struct debug_frames *debug)
{
	if (debug->downloads.unfinished)
		downloads_poll(&debug->downloads, 0);
	else if (!debug->has_new_frames)
		return;
	debug->has_new_frames = false;
	serve_all(debug, LINES_CAN_WAIT);
}

void debug_frames_end_interval(struct debug_frames *debug, bool is_last)
{
	uint64_t deadline_ns = monotonic_ns() + (is_last ? LAST_PATIENCE_NS : 0);

	do {
		downloads_poll(&debug->downloads, ms_until(deadline_ns));
		serve_all(debug, LINES_ARE_DUE);
	} while (debug->downloads.unfinished && monotonic_ns() < deadline_ns);
	if (is_last)
		serve_all(debug, LAST_CHANCE);
}

static void remove_lookup(struct debug_frames *debug, struct lookup *lookup)
{
	free(lookup->query.path);
	waiting_frames_clear(&lookup->waiting);
	table_remove(&debug->lookups, lookup);
}

void debug_frames_mark(struct debug_frames *debug, uint64_t time_ns)
{
	table_for_each(struct lookup, lookup, &debug->lookups) {
		const struct code_file *owner = code_files_find(debug->search.files, lookup->owner);
		struct code_file *found = code_files_find(debug->search.files, lookup->found);

		if (found && owner)
			found->used_ns = MAX(found->used_ns, owner->used_ns);
		/* A file of the host pins no container, so it can stay until its lines are due. */
		if (found && lookup->waiting.frames.count && found->origin == ORIGIN_HOST)
			found->used_ns = time_ns;
		else if (found && lookup->waiting.frames.count && owner && owner->used_ns < time_ns)
			serve(debug, lookup, LINES_ARE_DUE);
		if (!owner && !lookup->waiting.frames.count)
			remove_lookup(debug, lookup);
	}
}

void debug_frames_release(struct debug_frames *debug)
{
	table_for_each(struct lookup, lookup, &debug->lookups)
		remove_lookup(debug, lookup);
	downloads_release(&debug->downloads);
	debug_search_release(&debug->search);
}
