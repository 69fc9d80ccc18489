#include "isolation/mapped_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"
#include "base/perf_buffer.h"
#include "base/proc.h"
#include "base/root.h"
#include "symbols/stamp.h"

#define COMPARED_SIZE 4096
#define COMPARED_PLACES 16
#define MAX_ATTEMPTS 20
/* One page of the largest kind. */
#define OWN_BUFFER_SIZE 65536

static bool find_mapping(pid_t tid, uint64_t address, struct proc_mapping *found)
{
	cleanup_free char *maps = file_read("/proc/%d/maps", tid);

	for (char *rest = maps; proc_next_mapping(&rest, found);)
		if (address >= found->start && address < found->end)
			return true;
	return false;
}

struct own_mapping {
	uint64_t start;
	struct file_identity *identity;
};

static void note_own_mapping(void *context, const struct perf_event_header *record)
{
	const struct perf_mmap2 *mapping = (const void *)record;
	struct own_mapping *own = context;

	if (record->type == PERF_RECORD_MMAP2 && mapping->pid == (uint32_t)getpid() &&
	    mapping->start == own->start)
		*own->identity = (struct file_identity){ IDENTITY_FROM_SIDE_BAND,
							 makedev(mapping->major, mapping->minor),
							 mapping->ino, mapping->generation };
}

/* Maps the file here too, to hear what the same source says of it. Blank if that was not heard. */
static struct file_identity hear_identity(int fd, enum identity_source source)
{
	cleanup(perf_reader_close) struct perf_reader mappings = {};
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .config = PERF_COUNT_SW_DUMMY,
					      .mmap_data = true,
					      .mmap2 = true };
	struct file_identity found = {};

	if (source == IDENTITY_FROM_SIDE_BAND &&
	    perf_reader_open(&mappings, &attributes, sched_getcpu(), OWN_BUFFER_SIZE) < 0)
		return found;

	void *memory = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0);
	struct proc_mapping line;

	if (memory == MAP_FAILED)
		return found;
	if (source == IDENTITY_FROM_SIDE_BAND)
		perf_reader_drain(&mappings, note_own_mapping,
				  &(struct own_mapping){ (uintptr_t)memory, &found });
	else if (find_mapping(getpid(), (uintptr_t)memory, &line))
		found = (struct file_identity){ IDENTITY_FROM_MAPS, line.dev, line.ino, 0 };
	munmap(memory, 1);
	return found;
}

/* It is not heard if this process changes its CPU just then, or others fill the buffer. */
static bool has_identity(int fd, const struct file_identity *wanted)
{
	struct file_identity found = {};

	for (int attempt = 0; attempt < MAX_ATTEMPTS && !found.dev; attempt++)
		found = hear_identity(fd, wanted->source);
	return found.dev && memcmp(&found, wanted, sizeof(found)) == 0;
}

static bool is_in_memory(int fd, uint64_t offset, int memory, uint64_t address)
{
	char stored[COMPARED_SIZE], mapped[COMPARED_SIZE];
	ssize_t size = pread(fd, stored, sizeof(stored), offset);

	return size > 0 && pread(memory, mapped, size, address) == size &&
	       memcmp(stored, mapped, size) == 0;
}

/*
 * The file changed after it was mapped. It may only have been deleted or renamed; or overlayfs
 * now gives a rewritten copy under the same identity. The process's memory tells which: the
 * headers, which have the build id, and a spread of the code.
 */
static bool matches_memory(int fd, const struct open_request *request)
{
	cleanup_fd int memory = file_open(O_RDONLY, "/proc/%d/mem", request->tid);
	cleanup_free char *maps = file_read("/proc/%d/maps", request->tid);
	struct proc_mapping code = {}, headers = {};

	for (char *rest = maps;
	     code.end <= request->range.start && proc_next_mapping(&rest, &code);)
		if (code.ino && code.offset == 0)
			headers = code;
	if (code.start > request->range.start || code.end <= request->range.start || !code.ino)
		return false;
	if (headers.ino == code.ino && !is_in_memory(fd, 0, memory, headers.start))
		return false;

	uint64_t places = (code.end - code.start) / COMPARED_SIZE;

	for (uint64_t place = 0; place < places; place += places / COMPARED_PLACES + 1)
		if (!is_in_memory(fd, code.offset + place * COMPARED_SIZE, memory,
				  code.start + place * COMPARED_SIZE))
			return false;
	return true;
}

/* Closes `found`, a handle or a negative errno. */
static int open_if_right(int found, const struct open_request *request)
{
	cleanup_fd int handle = found;
	cleanup_fd int fd = handle < 0 ? handle : reopen_regular(handle);
	struct file_stamp stamp;

	if (fd < 0)
		return fd;
	if (stamp_read(fd, &stamp) < 0 || !has_identity(fd, &request->range.identity) ||
	    (stamp.changed_ns > request->range.not_before_ns && !matches_memory(fd, request)))
		return -ESTALE;
	return take_fd(&fd);
}

static int find_through_process(pid_t tid, uint64_t start, uint64_t end)
{
	int handle = file_open(O_PATH, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, start, end);

	return handle < 0 ? -errno : handle;
}

/* Of a file that may have been deleted. Any other is looked for by its path. */
static bool is_surely_below(int root, int handle, const char *path)
{
	struct statx top, file;

	return root >= 0 && statx(root, "", AT_EMPTY_PATH, STATX_MNT_ID, &top) == 0 &&
	       statx(handle, "", AT_EMPTY_PATH, STATX_MNT_ID, &file) == 0 &&
	       (top.stx_mnt_id == file.stx_mnt_id || after_prefix(path, "/memfd:"));
}

int mapped_file_open(const struct open_request *request, int root)
{
	const struct mapped_range *range = &request->range;
	int handle = find_through_process(request->tid, range->start, range->end);
	struct proc_mapping now;

	/* The loader splits a mapping after making it. */
	if (handle == -ENOENT && find_mapping(request->tid, range->start, &now))
		handle = find_through_process(request->tid, now.start, now.end);

	if (request->must_be_below_root && handle >= 0 &&
	    !is_surely_below(root, handle, request->path)) {
		close(handle);
		handle = -ENOENT;
	}

	int fd = open_if_right(handle, request);

	return fd < 0 && root >= 0 ? open_if_right(root_find(root, request->path), request) : fd;
}
