/*
 * disk MODE PATH [COUNT [KIB [OFFSET_MIB]]]: COUNT operations of KIB each, with gaps between them.
 *   read, write  direct, one at a time
 *   buffered     writes that stay in the page cache
 *   flush        fdatasync, with nothing to write
 *   discard      of a block device
 *   forward, backward  direct writes with no gaps, submitted at once, so that they merge
 */
#include "lib/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/fs.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_BATCH 16

struct job {
	const char *mode;
	int fd;
	long count, size, start;
	char *buffer;
};

static bool is(const struct job *job, const char *mode)
{
	return strcmp(job->mode, mode) == 0;
}

static bool operate(const struct job *job, long offset)
{
	if (is(job, "read"))
		return pread(job->fd, job->buffer, job->size, offset) == job->size;
	if (is(job, "flush"))
		return fdatasync(job->fd) == 0;
	if (is(job, "discard"))
		return ioctl(job->fd, BLKDISCARD, (uint64_t[]){ offset, job->size }) == 0;
	return pwrite(job->fd, job->buffer, job->size, offset) == job->size;
}

static long run_in_turn(const struct job *job)
{
	long failures = 0;

	for (long i = 0; i < job->count; i++)
		failures += !operate(job, job->start + 2 * i * job->size);
	return failures;
}

static long run_at_once(const struct job *job)
{
	struct iocb writes[MAX_BATCH], *list[MAX_BATCH];
	struct io_event results[MAX_BATCH];
	aio_context_t context = 0;
	long failures = 0;

	errno = ERANGE;
	require(job->count <= MAX_BATCH, "count");
	for (long i = 0; i < job->count; i++) {
		long place = is(job, "forward") ? i : job->count - 1 - i;

		writes[i] = (struct iocb){ .aio_lio_opcode = IOCB_CMD_PWRITE,
					   .aio_fildes = job->fd,
					   .aio_buf = (uintptr_t)job->buffer,
					   .aio_nbytes = job->size,
					   .aio_offset = job->start + place * job->size };
		list[i] = &writes[i];
	}
	require(syscall(SYS_io_setup, MAX_BATCH, &context) == 0, "io_setup");
	require(syscall(SYS_io_submit, context, job->count, list) == job->count, "io_submit");
	require(syscall(SYS_io_getevents, context, job->count, job->count, results, NULL) ==
			job->count,
		"io_getevents");
	for (long i = 0; i < job->count; i++)
		failures += results[i].res != job->size;
	return failures;
}

int main(int argc, char **argv)
{
	errno = EINVAL;
	require(argc > 2, "mode and path");

	struct job job = { .mode = argv[1],
			   .count = number_argument(argc, argv, 3, 100),
			   .size = number_argument(argc, argv, 4, 4) << 10,
			   .start = number_argument(argc, argv, 5, 0) << 20 };

	job.fd = open(argv[2], O_RDWR | O_CREAT | (is(&job, "buffered") ? 0 : O_DIRECT), 0600);
	require(job.fd >= 0, argv[2]);
	job.buffer = aligned_alloc(4096, job.size);
	require(job.buffer, "memory");
	memset(job.buffer, 'x', job.size);

	while (gate_wait()) {
		long start_ns = clock_ns(CLOCK_MONOTONIC);
		long failures = is(&job, "forward") || is(&job, "backward") ? run_at_once(&job)
									    : run_in_turn(&job);

		gate_report("{\"bytes\": %ld, \"failures\": %ld, \"total_ns\": %ld}",
			    job.count * job.size, failures, clock_ns(CLOCK_MONOTONIC) - start_ns);
	}
	return 0;
}
