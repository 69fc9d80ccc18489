#include "stacks/debug_frames.h"

#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "stacks/frames.h"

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
	ARRAY(struct waiting_frame) waiting;
};

static struct lookup *lookup_for(struct frames *frames, struct code_file *file,
				 enum debug_need need, uint32_t target)
{
	const uint32_t key[] = { file->number, need };
	struct lookup *lookup =
		table_find_or_add(&frames->debug.lookups, key, sizeof(key), sizeof(*lookup));

	if (!lookup->owner) {
		lookup->query = debug_query_for(frames->files, file, need);
		lookup->query.path = must_copy_string(file->path);
	}
	lookup->owner = file->number;
	lookup->owner_record = file->record;
	lookup->target = target;
	return lookup;
}

static struct code_file *search(struct frames *frames, const struct lookup *lookup)
{
	struct code_file *owner = code_files_find(frames->files, lookup->owner);

	if (lookup->query.need == NEED_LINES && lookup->query.description.has_lines && owner &&
	    !owner->has_harmful_debug)
		return owner;
	return debug_search_find(&frames->debug.search, &lookup->query);
}

static struct code_file *download(struct frames *frames, struct lookup *lookup)
{
	const char *path;
	int result = downloads_get(&frames->debug.downloads, debug_query_build_id(&lookup->query),
				   &path);

	if (result == -EINPROGRESS)
		return NULL;
	lookup->stage = STAGE_SETTLED;
	if (result < 0 && result != -ENOENT)
		frames_advise(frames, lookup->target, "No debug files from DEBUGINFOD_URLS: %s.",
			      downloads_explain(result));

	struct code_file *found =
		result < 0 ? NULL : debug_search_try(&frames->debug.search, &lookup->query, path);

	if (found && lookup->owner_record && frames->context->options->fills_store)
		stored_files_add(frames, found, lookup->owner_record, lookup->target);
	return found;
}

/* Takes the lookup as far as it can go now. Returns the file if this call found it. */
static struct code_file *advance(struct frames *frames, struct lookup *lookup)
{
	struct code_file *found = NULL;

	if (lookup->stage == STAGE_SEARCH) {
		found = search(frames, lookup);
		lookup->stage = found ? STAGE_SETTLED : STAGE_DOWNLOAD;
	}
	return lookup->stage == STAGE_DOWNLOAD ? download(frames, lookup) : found;
}

static struct code_file *resolve(struct frames *frames, struct lookup *lookup)
{
	struct code_file *file = code_files_find(frames->files, lookup->found);

	if (file && !file->failure)
		return file;
	/* It has changed, or was lost with the worker. */
	if (lookup->found)
		lookup->stage = STAGE_SEARCH;
	file = advance(frames, lookup);
	lookup->found = file ? file->number : 0;
	if (file)
		file->used_ns = loader_now_ns(frames->context->loader);
	return file;
}

/* Returns false while the alt file is on its way. */
static bool provide_alt(struct frames *frames, struct code_file *file, uint32_t target)
{
	if (!*code_files_describe(frames->files, file)->alt_build_id)
		return true;

	struct lookup *lookup = lookup_for(frames, file, NEED_ALT, target);
	struct code_file *alt = advance(frames, lookup);

	if (alt && alt != file) {
		code_files_ask_debug(frames->files, file, WORK_ADOPT_ALT, alt->number, NULL);
		/* The worker no longer has it under its own number. */
		alt->failure = -ENOENT;
	}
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

int debug_frames_complete(struct code_files *files, struct code_file *file, enum debug_need need,
			  struct waiting_frame waiting, struct stream *stream)
{
	const void *answer;
	int size = code_files_ask_debug(files, file,
					need == NEED_LINES ? WORK_SOURCES : WORK_NAME_AT_ADDRESS,
					waiting.address, &answer);

	if (size > 0 && need == NEED_LINES)
		put_sources(stream, waiting.frame, answer, size);
	else if (size > 1)
		stream_put(stream, RECORD_NAME, 0, &(struct name_record){ waiting.frame }, answer);
	return size == -EPIPE || size == -ETIMEDOUT ? size : 0;
}

static void complete(struct frames *frames, const struct lookup *lookup, struct code_file *file,
		     const struct waiting_frame *waiting)
{
	int result = debug_frames_complete(frames->files, file, lookup->query.need, *waiting,
					   frames->context->stream);

	if (result < 0)
		frames_advise(frames, lookup->target, "No debug information from %s: %s.",
			      file->path, code_files_explain(result));
}

static void serve(struct frames *frames, struct lookup *lookup, enum urgency urgency)
{
	struct code_file *file = resolve(frames, lookup);
	bool is_ready = lookup->stage == STAGE_SETTLED;

	if (file && lookup->query.need == NEED_LINES)
		is_ready = provide_alt(frames, file, lookup->target) && urgency != LINES_CAN_WAIT;
	if (!is_ready && urgency != LAST_CHANCE)
		return;
	if (file)
		array_for_each(waiting, &lookup->waiting)
			complete(frames, lookup, file, waiting);
	else if (!is_ready)
		frames_advise(frames, lookup->target,
			      "The debug file of %s was still being downloaded. "
			      "To have it next time: debuginfod-find debuginfo %s",
			      lookup->query.path, lookup->query.description.build_id);
	else if (lookup->query.need == NEED_LINES && lookup->query.origin == ORIGIN_CONTAINER)
		frames_advise(
			frames, lookup->target,
			"No lines for %s: build it with -g, or give its debug file with --debug-dir.",
			lookup->query.path);
	array_free(&lookup->waiting);
}

void debug_frames_add(struct frames *frames, struct code_file *file, uint64_t offset,
		      uint32_t frame, bool has_name, uint32_t target)
{
	const bool needs[] = {
		[NEED_SYMBOLS] = !has_name, [NEED_LINES] = frames->context->options->want_lines
	};
	struct waiting_frame waiting = { .frame = frame };

	if ((!needs[NEED_SYMBOLS] && !needs[NEED_LINES]) ||
	    !code_files_address(frames->files, file, offset, &waiting.address))
		return;
	for (enum debug_need need = 0; need < COUNT_OF(needs); need++) {
		if (!needs[need])
			continue;

		struct lookup *lookup = lookup_for(frames, file, need, target);

		*array_add(&lookup->waiting) = waiting;
		serve(frames, lookup, LINES_CAN_WAIT);
	}
}

static void serve_all(struct frames *frames, enum urgency urgency)
{
	table_for_each(struct lookup, lookup, &frames->debug.lookups)
		if (lookup->waiting.count)
			serve(frames, lookup, urgency);
}

void debug_frames_poll(struct frames *frames)
{
	if (!frames->debug.downloads.unfinished)
		return;
	downloads_poll(&frames->debug.downloads, 0);
	serve_all(frames, LINES_CAN_WAIT);
}

void debug_frames_end_interval(struct frames *frames, bool is_last)
{
	uint64_t deadline_ns = monotonic_ns() + (is_last ? LAST_PATIENCE_NS : 0);

	do {
		downloads_poll(&frames->debug.downloads, ms_until(deadline_ns));
		serve_all(frames, LINES_ARE_DUE);
	} while (frames->debug.downloads.unfinished && monotonic_ns() < deadline_ns);
	if (is_last)
		serve_all(frames, LAST_CHANCE);
}

static void remove_lookup(struct frames *frames, struct lookup *lookup)
{
	free(lookup->query.path);
	array_free(&lookup->waiting);
	table_remove(&frames->debug.lookups, lookup);
}

void debug_frames_mark(struct frames *frames, uint64_t time_ns)
{
	table_for_each(struct lookup, lookup, &frames->debug.lookups) {
		const struct code_file *owner = code_files_find(frames->files, lookup->owner);
		struct code_file *found = code_files_find(frames->files, lookup->found);

		if (found && owner)
			found->used_ns = MAX(found->used_ns, owner->used_ns);
		/* A file of the host pins no container, so it can stay until its lines are due. */
		if (found && lookup->waiting.count && found->origin == ORIGIN_HOST)
			found->used_ns = time_ns;
		else if (found && lookup->waiting.count && owner && owner->used_ns < time_ns)
			serve(frames, lookup, LINES_ARE_DUE);
		if (!owner && !lookup->waiting.count)
			remove_lookup(frames, lookup);
	}
}

void debug_frames_release(struct frames *frames)
{
	table_for_each(struct lookup, lookup, &frames->debug.lookups)
		remove_lookup(frames, lookup);
	downloads_release(&frames->debug.downloads);
	debug_search_release(&frames->debug.search);
}
