#include "stacks/side_band.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/epoll.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/perf_buffer.h"

#define MIN_BUFFER_SIZE (256 << 10)
#define MAX_BUFFER_SIZE (64 << 20)
#define MAX_ARRIVED 200000

struct cpu_buffer {
	struct side_band *side_band;
	struct perf_reader reader;
	uint64_t last_ns;
	uint64_t reported_losses;
};

struct side_band {
	int epoll_fd;

	pthread_mutex_t lock; /* of the buffers and `arrived` */
	ARRAY(struct cpu_buffer) buffers;
	ARRAY(struct change *) arrived;
	uint64_t arrivals;
	uint64_t dropped;

	ARRAY(struct change *) queue;
	size_t popped;
};

struct perf_task {
	struct perf_event_header header;
	uint32_t pid, parent, tid, parent_tid;
};

static struct change *add_change(struct cpu_buffer *buffer, enum change_kind kind, uint32_t pid,
				 const char *path)
{
	struct side_band *side_band = buffer->side_band;
	struct change *change = must(calloc(1, sizeof(*change) + strlen(path) + 1));

	*change = (struct change){ .kind = kind,
				   .pid = pid,
				   .time_ns = buffer->last_ns,
				   .arrival = side_band->arrivals++ };
	memcpy(change->path, path, strlen(path) + 1);
	*array_add(&side_band->arrived) = change;
	return change;
}

static void decode(void *context, const struct perf_event_header *record)
{
	struct cpu_buffer *buffer = context;
	struct side_band *side_band = buffer->side_band;
	const struct perf_mmap2 *mapping = (const void *)record;
	const struct perf_task *task = (const void *)record;

	/* Every record ends with its time. */
	memcpy(&buffer->last_ns, (const char *)record + record->size - sizeof(uint64_t),
	       sizeof(uint64_t));
	if (side_band->arrived.count >= MAX_ARRIVED) {
		if (side_band->arrived.items[side_band->arrived.count - 1]->kind != CHANGE_LOSS)
			add_change(buffer, CHANGE_LOSS, 0, "");
		side_band->dropped++;
	} else if (!task->pid) {
		/* Outside the tracer's pid namespace. */
	} else if (record->type == PERF_RECORD_MMAP2) {
		add_change(buffer, CHANGE_MAPPING, mapping->pid, mapping->path)->range =
			(struct mapped_range){
				.start = mapping->start,
				.end = mapping->start + mapping->length,
				.offset = mapping->offset,
				.identity = { IDENTITY_FROM_SIDE_BAND,
					      makedev(mapping->major, mapping->minor), mapping->ino,
					      mapping->generation },
			};
	} else if (record->type == PERF_RECORD_FORK && task->pid != task->parent) {
		add_change(buffer, CHANGE_FORK, task->pid, "")->parent = task->parent;
	} else if (record->type == PERF_RECORD_EXIT && task->pid == task->tid) {
		add_change(buffer, CHANGE_EXIT, task->pid, "");
	} else if (record->type == PERF_RECORD_COMM && record->misc & PERF_RECORD_MISC_COMM_EXEC) {
		/* This, unlike sched_process_exec, comes before the new program is mapped. */
		add_change(buffer, CHANGE_EXEC, task->pid, "");
	}
}

/* A power of two. All the machine's processes report here, so it grows with the ring. */
static size_t buffer_size(uint64_t ring_size)
{
	size_t size = MIN_BUFFER_SIZE;

	while (size < MAX_BUFFER_SIZE && 2 * size * get_nprocs() <= ring_size / 4)
		size *= 2;
	return size;
}

static int open_buffer(struct side_band *side_band, int cpu, size_t size)
{
	/* No build ids: asking for them can change the records that other tools get. */
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.read_format = PERF_FORMAT_LOST,
		.sample_id_all = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.comm_exec = true,
		.task = true,
		.use_clockid = true,
		.clockid = CLOCK_MONOTONIC,
		.watermark = true,
		.wakeup_watermark = MIN_BUFFER_SIZE / 4,
	};
	struct cpu_buffer buffer = { .side_band = side_band };
	int result = perf_reader_open(&buffer.reader, &attributes, cpu, size);

	if (result < 0)
		return result == -ENODEV ? 0 : result; /* that CPU is offline */
	*array_add(&side_band->buffers) = buffer;
	return epoll_ctl(side_band->epoll_fd, EPOLL_CTL_ADD, buffer.reader.fd,
			 &(struct epoll_event){ .events = EPOLLIN });
}

struct side_band *side_band_new(uint64_t ring_size, struct error *err)
{
	struct side_band *side_band = must_new(struct side_band);
	size_t size = buffer_size(ring_size);

	pthread_mutex_init(&side_band->lock, NULL);
	side_band->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	for (int cpu = 0; cpu < libbpf_num_possible_cpus(); cpu++) {
		if (open_buffer(side_band, cpu, size) < 0) {
			error_from_errno(err, "cannot follow processes with perf_event_open()");
			error_append(err, "; run `ctbpf doctor`");
			side_band_free(side_band);
			return NULL;
		}
	}
	return side_band;
}

void side_band_free(struct side_band *side_band)
{
	if (!side_band)
		return;
	side_band_collect(side_band);
	array_for_each(change, &side_band->queue)
		free(*change);
	array_for_each(buffer, &side_band->buffers)
		perf_reader_close(&buffer->reader);
	array_free(&side_band->queue);
	array_free(&side_band->arrived);
	array_free(&side_band->buffers);
	close_at(&side_band->epoll_fd);
	free(side_band);
}

int side_band_fd(const struct side_band *side_band)
{
	return side_band->epoll_fd;
}

void side_band_drain(void *context)
{
	struct side_band *side_band = context;

	pthread_mutex_lock(&side_band->lock);
	array_for_each(buffer, &side_band->buffers)
		if (!perf_reader_drain(&buffer->reader, decode, buffer))
			add_change(buffer, CHANGE_LOSS, 0, "");
	pthread_mutex_unlock(&side_band->lock);
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = *(struct change **)left, *b = *(struct change **)right;

	return compare_numbers(a->time_ns, b->time_ns) ?: compare_numbers(a->arrival, b->arrival);
}

void side_band_collect(struct side_band *side_band)
{
	size_t arrived;

	if (side_band->popped) {
		side_band->queue.count -= side_band->popped;
		memmove(side_band->queue.items, side_band->queue.items + side_band->popped,
			side_band->queue.count * sizeof(*side_band->queue.items));
		side_band->popped = 0;
	}
	side_band_drain(side_band);
	pthread_mutex_lock(&side_band->lock);
	arrived = side_band->arrived.count;
	array_for_each(change, &side_band->arrived)
		*array_add(&side_band->queue) = *change;
	side_band->arrived.count = 0;
	pthread_mutex_unlock(&side_band->lock);
	if (arrived)
		array_sort(&side_band->queue, compare_changes);
}

struct change *side_band_pop(struct side_band *side_band, uint64_t time_ns)
{
	if (side_band->popped == side_band->queue.count ||
	    side_band->queue.items[side_band->popped]->time_ns > time_ns)
		return NULL;
	return side_band->queue.items[side_band->popped++];
}

struct change *const *side_band_peek(const struct side_band *side_band, size_t *count)
{
	*count = side_band->queue.count - side_band->popped;
	return *count ? side_band->queue.items + side_band->popped : NULL;
}

uint64_t side_band_take_losses(struct side_band *side_band)
{
	pthread_mutex_lock(&side_band->lock);

	uint64_t losses = side_band->dropped;

	side_band->dropped = 0;
	array_for_each(buffer, &side_band->buffers) {
		struct {
			uint64_t value, lost;
		} counts;

		if (read(buffer->reader.fd, &counts, sizeof(counts)) != sizeof(counts))
			continue;
		losses += counts.lost - buffer->reported_losses;
		buffer->reported_losses = counts.lost;
	}
	pthread_mutex_unlock(&side_band->lock);
	return losses;
}
