/* A perf event and the buffer that the kernel writes its records to. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/*
 * Returns a descriptor, or -1 with errno set. There is no choice of a task, because one such event
 * makes every context switch on the machine dearer.
 */
int perf_open(struct perf_event_attr *attributes, int cpu);
/* Returns the negative errno that keeps this process from opening even the plainest event, or 0. */
int perf_try_open(void);

struct perf_reader {
	int fd;
	struct perf_event_mmap_page *control;
	size_t size; /* of the data, which follows the control page */
};

/* `size` is a power of two, and at least a page. Returns a negative errno. */
int perf_reader_open(struct perf_reader *reader, struct perf_event_attr *attributes, int cpu,
		     size_t size);
void perf_reader_close(struct perf_reader *reader);

/* Visits what is there. Returns false if the buffer was so full that records may be lost. */
bool perf_reader_drain(struct perf_reader *reader,
		       void (*visit)(void *context, const struct perf_event_header *record),
		       void *context);

struct perf_mmap2 {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	uint32_t major, minor;
	uint64_t ino, generation;
	uint32_t protection, flags;
	char path[];
};
