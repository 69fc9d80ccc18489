#include "symbols/jit_dump.h"

#include <stddef.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "symbols/demangle.h"

#define MAGIC 0x4a695444
#define MAX_RECORDS (2 << 20)
/* Most names are shorter, and the code that follows is not needed. */
#define FIRST_READ_SIZE 512

enum {
	CODE_LOAD,
	CODE_MOVE
};

struct file_header {
	uint32_t magic, version, size;
};

struct dump_record {
	uint32_t type, size;
	uint64_t time;
	uint32_t pid, tid;
	uint64_t mapped_at;
	union {
		struct {
			uint64_t address, size, number;
			char name[MAX_NAME_LENGTH + 1];
		} load;
		struct {
			uint64_t from, to, size, number;
		} move;
	};
};

#define HEAD_SIZE offsetof(struct dump_record, pid)

static bool read_header(int fd, struct file_header *header)
{
	return pread(fd, header, sizeof(*header), 0) == sizeof(*header) && header->magic == MAGIC;
}

bool jit_dump_is_one(int fd)
{
	return read_header(fd, &(struct file_header){});
}

/* Returns how many bytes of it were read; 0 if it is not all there. */
static size_t read_record(int fd, off_t position, off_t size, struct dump_record *record)
{
	ssize_t got = pread(fd, record, FIRST_READ_SIZE, position);

	if (got < (ssize_t)HEAD_SIZE || record->size < HEAD_SIZE || record->size > size - position)
		return 0;
	if (got == FIRST_READ_SIZE && record->type == CODE_LOAD &&
	    !memchr(record->load.name, '\0', got - offsetof(struct dump_record, load.name)))
		got = pread(fd, record, offsetof(struct dump_record, load.name[MAX_NAME_LENGTH]),
			    position);
	return got > 0 ? MIN((size_t)got, record->size) : 0;
}

static void visit_range(jit_dump_visitor *visit, void *context, uint64_t start, uint64_t size,
			const char *name)
{
	if (start + size > start)
		visit(context, (struct address_range){ start, start + size }, name);
}

bool jit_dump_read(int fd, off_t *position, off_t size, const struct perf_map *known,
		   jit_dump_visitor *visit, void *context)
{
	struct file_header header;
	struct dump_record record;
	size_t got, count = 0, name_at = offsetof(struct dump_record, load.name);

	if (read_header(fd, &header) && !*position && header.size <= size)
		*position = MAX(header.size, sizeof(header));
	for (; *position && (got = read_record(fd, *position, size, &record));
	     *position += record.size) {
		if (++count > MAX_RECORDS)
			return false;
		if (record.type == CODE_LOAD && got > name_at) {
			record.load.name[got - name_at] = '\0';
			visit_range(visit, context, record.load.address, record.load.size,
				    record.load.name);
		} else if (record.type == CODE_MOVE &&
			   got >= offsetof(struct dump_record, move.number)) {
			cleanup_free char *name = must_copy_string(
				perf_map_find(known, record.move.from, &(uint64_t){ 0 }) ?: "");

			visit_range(visit, context, record.move.from, record.move.size, "");
			visit_range(visit, context, record.move.to, record.move.size, name);
		}
	}
	return true;
}
