#include "recording/recording.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "stream/reader.h"

/* The deepest stacks, all alike, pack to about 1/300; nothing packs to less than 1/1032. */
#define MAX_INFLATION 600
#define FREE_INFLATION (16 << 20)
#define MAX_TIME_NS (UINT64_C(1) << 62)

const char recording_unfinished[] = "is unfinished: it is still being written, or it was cut short";

static int cannot_read(const struct recording *recording, struct error *err)
{
	return error_from_errno(err, "cannot read %s", recording->path);
}

static int check_header(const struct recording *recording, struct error *err)
{
	struct file_header header = {};
	struct stat status;

	if (fstat(recording->fd, &status) == 0 && !S_ISREG(status.st_mode))
		return error_set(err, -EINVAL,
				 "%s is not a regular file; give a file that `ctbpf record` wrote",
				 recording->path);

	ssize_t size = pread(recording->fd, &header, sizeof(header), 0);

	if (size < 0)
		return cannot_read(recording, err);
	if (size < (ssize_t)sizeof(header) ||
	    memcmp(header.magic, RECORDING_MAGIC, sizeof(header.magic)) != 0)
		return error_set(
			err, -EINVAL, "%s is not a ctbpf recording%s", recording->path,
			!size ? ": it is empty"
			: memcmp(header.magic, "PERFILE", strlen("PERFILE")) == 0
				? ", but one of perf; use `perf report`"
			: memmem(header.magic, sizeof(header.magic), "CTBPF", strlen("CTBPF"))
				? " any more: it was cut short, or copied as text"
				: "; make one with `ctbpf record`");
	if (header.version != RECORDING_VERSION)
		return error_set(
			err, -ENOTSUP,
			"%s has format version %u, and this ctbpf reads version %d; use a newer ctbpf",
			recording->path, header.version, RECORDING_VERSION);
	return 0;
}

/* Returns 1, or 0 if the file ends first. */
static int read_packed(struct recording *recording, const struct chunk *chunk, struct error *err)
{
	recording->packed.count = 0;

	ssize_t size =
		pread(recording->fd, array_extend(&recording->packed, chunk->header.packed_size),
		      chunk->header.packed_size, chunk->at + sizeof(chunk->header));

	return size < 0 ? cannot_read(recording, err) : size == chunk->header.packed_size;
}

static bool has_right_crc(const struct recording *recording, const struct chunk *chunk)
{
	return crc32(0, (const void *)recording->packed.items, chunk->header.packed_size) ==
	       chunk->header.packed_crc;
}

struct scan {
	off_t at, size;
	uint64_t time_ns;
	uint64_t unpacked_size;
	/* How it ended, if not well. */
	const char *fault;
};

static int stop_scan(struct scan *scan, const char *fault)
{
	scan->fault = fault;
	return 0;
}

/* Returns 1 if there is more. */
static int scan_chunk(struct recording *recording, struct scan *scan, struct error *err)
{
	struct chunk chunk = { .at = scan->at };
	const struct chunk_header *header = &chunk.header;
	ssize_t size = pread(recording->fd, &chunk.header, sizeof(*header), scan->at);

	if (size < (ssize_t)sizeof(*header))
		return size < 0 ? cannot_read(recording, err)
				: stop_scan(scan, recording_unfinished);
	if (header->header_crc != format_header_crc(header) || header->time_ns > MAX_TIME_NS)
		return stop_scan(scan, "is damaged");
	scan->at += sizeof(*header) + header->packed_size;
	scan->unpacked_size += header->size;
	if (header->size > MAX_CHUNK_SIZE || header->packed_size > compressBound(MAX_CHUNK_SIZE) ||
	    scan->unpacked_size > FREE_INFLATION + (uint64_t)scan->at * MAX_INFLATION)
		return error_set(
			err, -E2BIG,
			"%s unpacks to more than any recording does: the limits are 4 MiB for a chunk, and %d times the file's size",
			recording->path, MAX_INFLATION);

	bool defines = header->kind == CHUNK_DEFINITIONS;
	int result = defines ? read_packed(recording, &chunk, err) : scan->at <= scan->size;

	if (result <= 0)
		return result ?: stop_scan(scan, recording_unfinished);
	/* Events can be done without; what is defined cannot. */
	if ((defines && !has_right_crc(recording, &chunk)) ||
	    (header->kind == CHUNK_INTERVAL_END && header->time_ns < scan->time_ns))
		return stop_scan(scan, "is damaged");
	*array_add(&recording->chunks) = chunk;
	if (header->kind == CHUNK_INTERVAL_END)
		*array_add(&recording->steps) =
			(struct step){ scan->time_ns, header->time_ns, recording->chunks.count };
	if (header->kind == CHUNK_INTERVAL_END ||
	    (header->kind == CHUNK_BEGIN && !recording->steps.count))
		scan->time_ns = header->time_ns;
	return header->kind != CHUNK_END;
}

int recording_open(struct recording *recording, int fd, const char *path, struct error *err)
{
	struct stat status;
	struct scan scan = { .at = sizeof(struct file_header),
			     .size = fstat(fd, &status) == 0 ? status.st_size : 0 };

	*recording = (struct recording){ .fd = fd, .path = path };

	int result = check_header(recording, err) ?: 1;

	while (result > 0)
		result = scan_chunk(recording, &scan, err);
	if (result < 0)
		return result;
	if (!recording->steps.count)
		return error_set(err, -ENODATA, "%s holds no whole interval%s%s", path,
				 scan.fault ? ", and " : "", scan.fault ?: "");
	recording->chunks.count = recording->steps.items[recording->steps.count - 1].end_chunk;
	recording->fault = scan.fault;
	return 0;
}

void recording_warn(const struct recording *recording, struct error *warning)
{
	const struct step *steps = recording->steps.items;

	error_format(
		warning, "%s %s. Its first %.1f s are read.", recording->path, recording->fault,
		(double)(steps[recording->steps.count - 1].to_ns - steps->from_ns) / NS_PER_SECOND);
}

void recording_rest(struct recording *recording)
{
	array_free(&recording->packed);
	array_free(&recording->unpacked);
}

void recording_close(struct recording *recording)
{
	array_free(&recording->chunks);
	array_free(&recording->steps);
	recording_rest(recording);
}

int recording_read(struct recording *recording, const struct chunk *chunk, record_visitor *visit,
		   void *context, struct error *err)
{
	uLongf size = chunk->header.size;
	int result = read_packed(recording, chunk, err);

	if (result < 0)
		return result;
	if (result && chunk->header.kind == CHUNK_EVENTS && !has_right_crc(recording, chunk))
		return -EILSEQ;
	recording->unpacked.count = 0;

	char *records = array_extend(&recording->unpacked, size);
	bool is_sound = result &&
			uncompress((Bytef *)records, &size, (const void *)recording->packed.items,
				   chunk->header.packed_size) == Z_OK &&
			size == chunk->header.size;

	for (size_t at = 0; is_sound && at < size;) {
		struct record *record = (void *)(records + at);

		is_sound = size - at >= sizeof(*record) &&
			   record_padded_size(record) <= size - at && record_is_sound(record);
		if (is_sound) {
			at += record_padded_size(record);
			is_sound = visit(context, record);
		}
	}
	return is_sound
		       ? 0
		       : error_set(
				 err, -EBADMSG,
				 "%s is malformed: the chunk at byte %lld has the right checksum, and not what ctbpf writes",
				 recording->path, (long long)chunk->at);
}
