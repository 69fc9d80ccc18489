#include "recording/archive.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "recording/segment_names.h"
#include "stream/reader.h"

#define MAX_REALTIME_NS (UINT64_C(1) << 62)

static bool note_options(void *context, struct record *record)
{
	struct archive_part *part = context;
	struct start_record *start = (void *)(record + 1);

	if (record->type == RECORD_START) {
		part->realtime_ns = MIN(start->realtime_ns, MAX_REALTIME_NS);
		start->realtime_ns = 0;
	}
	record->time_ns = 0;
	if (record_role(record) == ROLE_DEFINITION &&
	    record_traits_of(record->type)->subject == SUBJECT_NONE)
		format_add_record(&part->options, record);
	return true;
}

static int open_part(struct archive_part *part, struct error *err)
{
	struct recording *recording = &part->recording;

	part->is_open = true;
	if (part->fd < 0)
		part->fd = file_open(O_RDONLY | O_NONBLOCK, "%s", part->path);

	int result = part->fd < 0 ? error_from_errno(err, "cannot open %s", part->path)
				  : recording_open(recording, part->fd, part->path, err);

	for (size_t i = 0; !result && i < recording->steps.items->end_chunk; i++)
		if (recording->chunks.items[i].header.kind == CHUNK_DEFINITIONS)
			result = recording_read(recording, &recording->chunks.items[i],
						note_options, part, err);
	part->is_unreadable = result < 0;
	return result;
}

static bool is_readable(const struct archive *archive, struct archive_part *part)
{
	struct error err;

	if (!part->is_open && open_part(part, &err) < 0) {
		error_append(&err, ". It is left out.");
		archive->on_warning(err.message);
	}
	recording_rest(&part->recording);
	return !part->is_unreadable;
}

static struct piece whole_of(struct archive_part *part)
{
	const struct step *steps = part->recording.steps.items;

	return (struct piece){ part, steps, steps + part->recording.steps.count - 1 };
}

static int list_parts(struct archive *archive, int folder, struct error *err)
{
	segment_list segments = {};
	struct rlimit open_files;
	int result = segments_list(folder, &segments), length = strlen(archive->path);

	while (length && archive->path[length - 1] == '/')
		length--;
	array_for_each(segment, &segments)
		*array_add(&archive->parts) =
			(struct archive_part){ must_format("%.*s/%s", length, archive->path,
							   segment->name),
					       -1, .named_start_ns = segment->start_ns };
	array_free(&segments);
	/* Each part stays open, so that the recorder can drop it meanwhile. */
	getrlimit(RLIMIT_NOFILE, &open_files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ open_files.rlim_max, open_files.rlim_max });
	return result < 0 ? error_set(err, result, "cannot read %s: %s", archive->path,
				      strerror(-result))
			  : 0;
}

int archive_open(struct archive *archive, int fd, const char *path, struct error *err)
{
	cleanup_fd int owned = fd;
	struct stat status;

	archive->path = path;
	archive->is_folder = fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
	if (!archive->is_folder)
		*array_add(&archive->parts) = (struct archive_part){ .path = must_copy_string(path),
								     .fd = take_fd(&owned) };

	int result = archive->is_folder ? list_parts(archive, fd, err)
					: open_part(archive->parts.items, err);
	size_t first = 0, end = archive->parts.count;

	if (result < 0)
		return result;
	while (first < end && !is_readable(archive, &archive->parts.items[first]))
		first++;
	while (first < end && !is_readable(archive, &archive->parts.items[end - 1]))
		end--;
	if (first == end)
		return error_set(
			err, -ENODATA,
			"%s is a folder with no recording; give a file that `ctbpf record` wrote, or the folder of its --dir",
			path);

	struct piece oldest = whole_of(&archive->parts.items[first]),
		     newest = whole_of(&archive->parts.items[end - 1]);

	archive->span =
		(struct time_range){ piece_range(&oldest).from_ns, piece_range(&newest).to_ns };
	return 0;
}

void archive_close(struct archive *archive)
{
	array_for_each(part, &archive->parts) {
		recording_close(&part->recording);
		array_free(&part->options);
		close_at(&part->fd);
		free(part->path);
	}
	array_free(&archive->parts);
}

bool piece_narrow(struct piece *piece, struct time_range range)
{
	const struct step *step = piece->first, *end = piece->last;

	for (piece->first = NULL; step <= end; step++) {
		uint64_t middle_ns = piece->part->realtime_ns + step_middle_ns(step);

		if (middle_ns >= range.from_ns && middle_ns < range.to_ns) {
			piece->first = piece->first ?: step;
			piece->last = step;
		}
	}
	return piece->first;
}

static bool have_same_options(const struct archive_part *a, const struct archive_part *b)
{
	return a->options.count == b->options.count &&
	       (!a->options.count ||
		memcmp(a->options.items, b->options.items, a->options.count) == 0);
}

static void leave_out_others(const struct archive *archive, piece_list *pieces)
{
	const struct archive_part *newest = pieces->items[pieces->count - 1].part;
	struct time_range left_out = {};
	size_t kept = 0;

	array_for_each(piece, pieces) {
		if (have_same_options(piece->part, newest))
			pieces->items[kept++] = *piece;
		else
			left_out =
				(struct time_range){ left_out.from_ns ?: piece_range(piece).from_ns,
						     piece_range(piece).to_ns };
	}
	pieces->count = kept;
	if (!left_out.to_ns)
		return;

	cleanup_free char *warning = must_format(
		"what was recorded with other options is left out: %s. To see it, give that as --from and --to.",
		format_range(left_out).text);

	archive->on_warning(warning);
}

static void warn_of_overlap(const struct archive *archive, const piece_list *pieces)
{
	for (size_t i = 1; i < pieces->count; i++) {
		if (piece_range(&pieces->items[i]).from_ns >=
		    piece_range(&pieces->items[i - 1]).to_ns)
			continue;

		cleanup_free char *warning = must_format(
			"the clock was set back, so %s and %s are of the same time by the clock. Both count here; to see one, give its file.",
			pieces->items[i - 1].part->path, pieces->items[i].part->path);

		archive->on_warning(warning);
		return;
	}
}

piece_list archive_choose(struct archive *archive, struct time_range range)
{
	const struct archive_part *last = &archive->parts.items[archive->parts.count - 1];
	piece_list pieces = {};
	struct error warning;

	array_for_each(part, &archive->parts) {
		if (part->named_start_ns >= range.to_ns ||
		    (part != last && MAX(part[1].named_start_ns,
					 part->named_start_ns + MAX_SEGMENT_NS) <= range.from_ns) ||
		    !is_readable(archive, part))
			continue;

		struct piece piece = whole_of(part);

		if (!piece_narrow(&piece, range))
			continue;
		*array_add(&pieces) = piece;
		/* In a folder that is usual, and what it may lack is shown as a gap. */
		if (part->recording.fault &&
		    !(archive->is_folder && part->recording.fault == recording_unfinished)) {
			recording_warn(&part->recording, &warning);
			archive->on_warning(warning.message);
		}
	}
	if (pieces.count)
		leave_out_others(archive, &pieces);
	warn_of_overlap(archive, &pieces);
	return pieces;
}
