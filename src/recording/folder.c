#include "recording/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

/* Dropping one segment takes away no more than this part of what may be kept. */
#define MIN_SEGMENTS 10
/* If the two clocks are further apart, the time was set or the machine has slept. */
#define MAX_CLOCK_DRIFT_NS NS_PER_SECOND

int folder_open(struct folder *folder, struct error *err)
{
	cleanup_free char *inside = must_format("%s/", folder->path);
	int result = make_folders_above(inside);

	folder->fd = file_open(O_RDONLY | O_DIRECTORY, "%s", folder->path);
	if (result == 0 && (folder->fd < 0 || eaccess(folder->path, W_OK) < 0))
		result = -errno;
	if (result == 0 && flock(folder->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return error_set(err, -EBUSY,
				 "another ctbpf is recording in %s; give another folder",
				 folder->path);
	result = result ?: segments_list(folder->fd, &folder->files);
	return result < 0 ? error_set(err, result, "cannot record in %s: %s", folder->path,
				      strerror(-result))
			  : 0;
}

uint64_t folder_size(const struct folder *folder)
{
	uint64_t size = 0;

	array_for_each(file, &folder->files)
		size += file->size;
	return size;
}

static struct segment_file *newest(const struct folder *folder)
{
	return &folder->files.items[folder->files.count - 1];
}

static void drop_oldest(struct folder *folder)
{
	unlinkat(folder->fd, folder->files.items->name, 0);
	memmove(folder->files.items, folder->files.items + 1,
		--folder->files.count * sizeof(*folder->files.items));
}

/* A segment ends no later than the next starts, and lasts no longer than its limit and a step. */
static bool is_oldest_past(const struct folder *folder)
{
	const struct segment_file *files = folder->files.items;
	uint64_t step_ns = folder->step.to_ns - folder->step.from_ns;
	/* A name gives only the millisecond in which its segment starts. */
	uint64_t next_ns = files[1].start_ns + NS_PER_MS;

	return MIN(next_ns, files->start_ns + 2 * MAX(MAX_SEGMENT_NS, step_ns)) + folder->keep_ns <=
	       folder->realtime_ns + folder->step.to_ns;
}

static void end_segment(struct folder *folder)
{
	byte_list mark = {};

	if (folder->file < 0)
		return;
	format_add_mark(&mark, CHUNK_END, folder->step.from_ns);
	/* Without the mark it reads just the same. */
	if (write_all(folder->file, mark.items, mark.count) == 0)
		newest(folder)->size += mark.count;
	array_free(&mark);
	close_at(&folder->file);
}

static int begin_segment(struct folder *folder)
{
	uint64_t begin_ns = folder->step.from_ns, room = folder->max_size;
	struct statvfs disk;
	struct segment_file file;

	for (uint64_t later_ns = 0; folder->file < 0; later_ns += NS_PER_MS) {
		file = segment_named_for(folder->realtime_ns + begin_ns + later_ns);
		folder->file = openat(folder->fd, file.name,
				      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (folder->file < 0 && errno != EEXIST)
			return -errno;
	}
	if (fstatvfs(folder->fd, &disk) == 0)
		room = MIN(room, folder_size(folder) + (uint64_t)disk.f_bavail * disk.f_frsize);
	if (room > 2 * folder->size_when_full)
		folder->size_when_full = 0;
	*array_add(&folder->files) = file;
	folder->segment_begin_ns = begin_ns;
	folder->segment_max_size = room / MIN_SEGMENTS;
	segment_begin(&folder->segment, &folder->definitions, begin_ns, folder->realtime_ns);
	return 0;
}

/* Takes back the part of a step that was written. The segment's numbers are of no use after that.
 */
static void abandon_segment(struct folder *folder)
{
	if (!newest(folder)->size) {
		unlinkat(folder->fd, newest(folder)->name, 0);
		folder->files.count--;
	} else if (ftruncate(folder->file, newest(folder)->size) < 0) {
		folder->on_notice("a segment ends in part of a step, which no report will read");
	}
	close_at(&folder->file);
}

static int write_step(struct folder *folder)
{
	byte_list *bytes = &folder->segment.bytes;
	int result = folder->file < 0 ? begin_segment(folder) : 0;

	if (result < 0)
		return result;
	segment_add_step(&folder->segment, &folder->step, true);

	uint64_t added = bytes->count + sizeof(struct chunk_header);

	while (folder->files.count > 1 &&
	       (is_oldest_past(folder) || folder_size(folder) + added > folder->max_size))
		drop_oldest(folder);
	result = folder_size(folder) + added > folder->max_size
			 ? -E2BIG
			 : write_all(folder->file, bytes->items, bytes->count);
	if (result < 0)
		abandon_segment(folder);
	else
		newest(folder)->size += bytes->count;
	array_free(bytes);
	return result;
}

static bool is_disk_full(int result)
{
	return result == -ENOSPC || result == -EDQUOT;
}

/* Whatever else fills the disk must not cost all that led up to that. */
static bool make_room(struct folder *folder)
{
	uint64_t size = folder_size(folder);

	folder->size_when_full = MAX(folder->size_when_full, size);
	if (!folder->files.count || size - folder->files.items->size < folder->size_when_full / 2)
		return false;
	drop_oldest(folder);
	return true;
}

static void tell_of_disk(struct folder *folder, bool was_full, bool pauses)
{
	const char *news = pauses && !folder->is_pausing
				   ? "is full, so nothing is recorded until there is room"
			   : folder->is_pausing && !pauses ? "has room again"
			   : !was_full && folder->size_when_full
				   ? "is full, so the oldest segments are dropped early"
				   : NULL;
	cleanup_free char *sentence =
		news ? must_format("the disk of %s %s", folder->path, news) : NULL;

	folder->is_pausing = pauses;
	if (sentence)
		folder->on_notice(sentence);
}

static bool follow_clock(struct folder *folder)
{
	int64_t drift_ns = clock_read_ns(CLOCK_REALTIME) - folder->realtime_ns -
			   (monotonic_ns() - folder->monotonic_ns);

	if ((uint64_t)llabs(drift_ns) <= MAX_CLOCK_DRIFT_NS)
		return false;
	folder->realtime_ns += drift_ns;
	folder->on_notice("the clock has jumped; segments are named and dropped by its new time");
	return true;
}

static int end_step(struct folder *folder, struct error *err)
{
	const struct step_records *step = &folder->step;
	bool was_full = folder->size_when_full;

	definitions_take(&folder->definitions, step);
	if (follow_clock(folder) ||
	    (folder->file >= 0 && (newest(folder)->size >= folder->segment_max_size ||
				   step->from_ns - folder->segment_begin_ns >=
					   MIN(MAX_SEGMENT_NS, folder->keep_ns / MIN_SEGMENTS))))
		end_segment(folder);

	bool is_first_of_segment = folder->file < 0;
	int result = write_step(folder);

	/* A limit on one file's size, or on the folder's, may leave room for a new segment. */
	if ((result == -E2BIG || result == -EFBIG) && !is_first_of_segment)
		result = write_step(folder);
	while (is_disk_full(result) && make_room(folder))
		result = write_step(folder);
	if (result == -E2BIG)
		return error_set(err, result, "one step takes more than --max-size; raise that");
	if (result < 0 && !is_disk_full(result))
		return error_set(err, result, "cannot write to %s: %s; what it holds can be read",
				 folder->path, strerror(-result));
	tell_of_disk(folder, was_full, result < 0);
	folder->recorded_ns += result < 0 ? 0 : step->to_ns - step->from_ns;
	step_records_next(&folder->step);
	return 0;
}

int folder_add(struct folder *folder, const struct record *record, struct error *err)
{
	if (record->type == RECORD_START) {
		folder->realtime_ns =
			((const struct start_record *)record_body(record))->realtime_ns;
		folder->monotonic_ns =
			monotonic_ns() - (clock_read_ns(CLOCK_REALTIME) - folder->realtime_ns);
	}
	return step_records_add(&folder->step, record) ? end_step(folder, err) : 0;
}

void folder_close(struct folder *folder)
{
	end_segment(folder);
	close_at(&folder->fd);
	array_free(&folder->files);
	segment_release(&folder->segment);
	definitions_release(&folder->definitions);
	step_records_next(&folder->step);
}
