#include "base/perf_buffer.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "base/cleanup.h"

/* A mapping with the longest path. */
#define MAX_RECORD_SIZE (PATH_MAX + 256)

int perf_open(struct perf_event_attr *attributes, int cpu)
{
	attributes->size = sizeof(*attributes);
	return syscall(SYS_perf_event_open, attributes, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

int perf_try_open(void)
{
	struct perf_event_attr clock = { .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .disabled = true };
	cleanup_fd int fd = perf_open(&clock, sched_getcpu());

	return fd < 0 ? -errno : 0;
}

int perf_reader_open(struct perf_reader *reader, struct perf_event_attr *attributes, int cpu,
		     size_t size)
{
	cleanup_fd int fd = perf_open(attributes, cpu);
	void *memory = fd < 0 ? MAP_FAILED
			      : mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED,
				     fd, 0);

	if (memory == MAP_FAILED)
		return -errno;
	*reader = (struct perf_reader){ take_fd(&fd), memory, size };
	return 0;
}

void perf_reader_close(struct perf_reader *reader)
{
	if (!reader->control)
		return;
	munmap(reader->control, getpagesize() + reader->size);
	close(reader->fd);
	reader->control = NULL;
}

bool perf_reader_drain(struct perf_reader *reader,
		       void (*visit)(void *context, const struct perf_event_header *record),
		       void *context)
{
	const char *data = (char *)reader->control + getpagesize();
	uint64_t head = __atomic_load_n(&reader->control->data_head, __ATOMIC_ACQUIRE);
	uint64_t first = reader->control->data_tail;
	uint64_t joined[MAX_RECORD_SIZE / sizeof(uint64_t)];

	for (uint64_t tail = first; tail < head;) {
		size_t at = tail % reader->size, before_end = reader->size - at;
		const struct perf_event_header *record = (const void *)(data + at);
		size_t size = record->size;

		tail += size;
		if (size > sizeof(joined))
			continue;
		if (size > before_end) {
			memcpy(mempcpy(joined, record, before_end), data, size - before_end);
			record = (const void *)joined;
		}
		visit(context, record);
	}
	__atomic_store_n(&reader->control->data_tail, head, __ATOMIC_SEQ_CST);

	/* The kernel reports a loss only with its next record, which may be long in coming. */
	head = __atomic_load_n(&reader->control->data_head, __ATOMIC_ACQUIRE);
	return head - first + MAX_RECORD_SIZE < reader->size;
}
