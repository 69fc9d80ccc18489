#include "kernel/ring_reader.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define MAX_WAITING_BYTES (64 << 20)
/* A queue that has grown past this in a burst is given back. */
#define MAX_KEPT_BYTES (1 << 20)
#define FULL_RETRY_MS 10
#define TURN_NS 500000

typedef ARRAY(char) event_queue;

struct ring_reader {
	struct ring_buffer *ring;
	int other_fd;
	void (*drain_other)(void *context);
	void *other_context;
	void (*look)(void *context, const struct event *event);
	void *look_context;

	int ready_fd;
	int stop_fd;
	pthread_t thread;
	bool is_running;

	pthread_mutex_t lock; /* of `ring` and `waiting` */
	event_queue waiting;
	size_t waiting_limit;
	event_queue taken;
};

static int enqueue(void *context, void *event, size_t size)
{
	struct ring_reader *ring_reader = context;

	if (ring_reader->look)
		ring_reader->look(ring_reader->look_context, event);
	memcpy(array_extend(&ring_reader->waiting, size), event, size);
	return ring_reader->waiting.count < ring_reader->waiting_limit ? 0 : -ENOBUFS;
}

/* From Linux 6.12, a thread that asks for short turns gets a CPU sooner. That needs no privilege.
 */
static void ask_for_short_turns(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes;

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) < 0)
		return;
	attributes.runtime_ns = TURN_NS;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

static void *run(void *context)
{
	struct ring_reader *ring_reader = context;

	ask_for_short_turns();
	for (bool has_room = true;;) {
		struct pollfd sources[] = {
			{ .fd = ring_reader->stop_fd, .events = POLLIN },
			{ .fd = has_room ? ring_buffer__epoll_fd(ring_reader->ring) : -1,
			  .events = POLLIN },
			{ .fd = ring_reader->other_fd, .events = POLLIN },
		};

		poll(sources, COUNT_OF(sources), has_room ? -1 : FULL_RETRY_MS);
		if (sources[0].revents)
			return NULL;
		pthread_mutex_lock(&ring_reader->lock);
		ring_reader->waiting_limit = MAX_WAITING_BYTES;
		has_room = ring_reader->waiting.count < MAX_WAITING_BYTES &&
			   ring_buffer__consume(ring_reader->ring) >= 0;
		pthread_mutex_unlock(&ring_reader->lock);
		if (ring_reader->drain_other)
			ring_reader->drain_other(ring_reader->other_context);
		eventfd_write(ring_reader->ready_fd, 1);
	}
}

struct ring_reader *ring_reader_new(int ring_fd, struct error *err)
{
	struct ring_reader *ring_reader = must_new(struct ring_reader);

	pthread_mutex_init(&ring_reader->lock, NULL);
	ring_reader->other_fd = -1;
	ring_reader->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	ring_reader->stop_fd = eventfd(0, EFD_CLOEXEC);
	ring_reader->ring = ring_buffer__new(ring_fd, enqueue, ring_reader, NULL);
	if (ring_reader->ring && ring_reader->ready_fd >= 0 && ring_reader->stop_fd >= 0)
		return ring_reader;
	error_from_errno(err, "cannot map the ring buffer");
	ring_reader_free(ring_reader);
	return NULL;
}

void ring_reader_also_drain(struct ring_reader *ring_reader, int fd, void (*drain)(void *context),
			    void *context)
{
	ring_reader->other_fd = fd;
	ring_reader->drain_other = drain;
	ring_reader->other_context = context;
}

void ring_reader_also_show(struct ring_reader *ring_reader,
			   void (*look)(void *context, const struct event *event), void *context)
{
	pthread_mutex_lock(&ring_reader->lock);
	ring_reader->look = look;
	ring_reader->look_context = context;
	for (size_t at = 0; at < ring_reader->waiting.count;) {
		const struct event *event = (const void *)(ring_reader->waiting.items + at);

		look(context, event);
		at += event->size;
	}
	pthread_mutex_unlock(&ring_reader->lock);
}

int ring_reader_start(struct ring_reader *ring_reader, struct error *err)
{
	errno = pthread_create(&ring_reader->thread, NULL, run, ring_reader);
	ring_reader->is_running = errno == 0;
	return ring_reader->is_running ? 0 : error_from_errno(err, "cannot start a thread");
}

void ring_reader_stop(struct ring_reader *ring_reader)
{
	if (!ring_reader || !ring_reader->is_running)
		return;
	eventfd_write(ring_reader->stop_fd, 1);
	pthread_join(ring_reader->thread, NULL);
	ring_reader->is_running = false;
}

void ring_reader_free(struct ring_reader *ring_reader)
{
	if (!ring_reader)
		return;
	ring_reader_stop(ring_reader);
	ring_buffer__free(ring_reader->ring);
	close_at(&ring_reader->ready_fd);
	close_at(&ring_reader->stop_fd);
	array_free(&ring_reader->waiting);
	array_free(&ring_reader->taken);
	free(ring_reader);
}

int ring_reader_fd(const struct ring_reader *ring_reader)
{
	return ring_reader->ready_fd;
}

const struct event *ring_reader_take(struct ring_reader *ring_reader, const struct event **end)
{
	event_queue emptied = ring_reader->taken;
	eventfd_t ignored;

	if (emptied.capacity > MAX_KEPT_BYTES)
		array_free(&emptied);
	emptied.count = 0;
	eventfd_read(ring_reader->ready_fd, &ignored);

	pthread_mutex_lock(&ring_reader->lock);
	/* Room for the largest ring, so that nothing is left in it at the end of the trace. */
	ring_reader->waiting_limit = ring_reader->waiting.count + MAX_RING_SIZE;
	ring_buffer__consume(ring_reader->ring);
	ring_reader->taken = ring_reader->waiting;
	ring_reader->waiting = emptied;
	pthread_mutex_unlock(&ring_reader->lock);

	*end = (const void *)array_extend(&ring_reader->taken, 0);
	return (const void *)ring_reader->taken.items;
}
