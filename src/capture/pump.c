#include "capture/pump.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "base/memory.h"

#define MAX_WAITING_BYTES (64 << 20)
/* A queue that has grown past this in a burst is given back. */
#define MAX_KEPT_BYTES (1 << 20)
#define FULL_RETRY_MS 10

typedef ARRAY(char) event_queue;

struct pump {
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
	struct pump *pump = context;

	if (pump->look)
		pump->look(pump->look_context, event);
	memcpy(array_extend(&pump->waiting, size), event, size);
	return pump->waiting.count < pump->waiting_limit ? 0 : -ENOBUFS;
}

static void *run(void *context)
{
	struct pump *pump = context;

	for (bool has_room = true;;) {
		struct pollfd sources[] = {
			{ .fd = pump->stop_fd, .events = POLLIN },
			{ .fd = has_room ? ring_buffer__epoll_fd(pump->ring) : -1,
			  .events = POLLIN },
			{ .fd = pump->other_fd, .events = POLLIN },
		};

		poll(sources, COUNT_OF(sources), has_room ? -1 : FULL_RETRY_MS);
		if (sources[0].revents)
			return NULL;
		pthread_mutex_lock(&pump->lock);
		pump->waiting_limit = MAX_WAITING_BYTES;
		has_room = pump->waiting.count < MAX_WAITING_BYTES &&
			   ring_buffer__consume(pump->ring) >= 0;
		pthread_mutex_unlock(&pump->lock);
		if (pump->drain_other)
			pump->drain_other(pump->other_context);
		eventfd_write(pump->ready_fd, 1);
	}
}

struct pump *pump_new(int ring_fd, struct error *err)
{
	struct pump *pump = must_new(struct pump);

	pthread_mutex_init(&pump->lock, NULL);
	pump->other_fd = -1;
	pump->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	pump->stop_fd = eventfd(0, EFD_CLOEXEC);
	pump->ring = ring_buffer__new(ring_fd, enqueue, pump, NULL);
	if (pump->ring && pump->ready_fd >= 0 && pump->stop_fd >= 0)
		return pump;
	error_from_errno(err, "cannot map the ring buffer");
	pump_free(pump);
	return NULL;
}

void pump_also_drain(struct pump *pump, int fd, void (*drain)(void *context), void *context)
{
	pump->other_fd = fd;
	pump->drain_other = drain;
	pump->other_context = context;
}

void pump_also_show(struct pump *pump, void (*look)(void *context, const struct event *event),
		    void *context)
{
	pump->look = look;
	pump->look_context = context;
}

int pump_start(struct pump *pump, struct error *err)
{
	errno = pthread_create(&pump->thread, NULL, run, pump);
	pump->is_running = errno == 0;
	return pump->is_running ? 0 : error_from_errno(err, "cannot start a thread");
}

void pump_stop(struct pump *pump)
{
	if (!pump || !pump->is_running)
		return;
	eventfd_write(pump->stop_fd, 1);
	pthread_join(pump->thread, NULL);
	pump->is_running = false;
}

void pump_free(struct pump *pump)
{
	if (!pump)
		return;
	pump_stop(pump);
	ring_buffer__free(pump->ring);
	close_at(&pump->ready_fd);
	close_at(&pump->stop_fd);
	array_free(&pump->waiting);
	array_free(&pump->taken);
	free(pump);
}

int pump_fd(const struct pump *pump)
{
	return pump->ready_fd;
}

const struct event *pump_take(struct pump *pump, const struct event **end)
{
	event_queue emptied = pump->taken;
	eventfd_t ignored;

	if (emptied.capacity > MAX_KEPT_BYTES)
		array_free(&emptied);
	emptied.count = 0;
	eventfd_read(pump->ready_fd, &ignored);

	pthread_mutex_lock(&pump->lock);
	/* Room for the largest ring, so that nothing is left in it at the end of the trace. */
	pump->waiting_limit = pump->waiting.count + MAX_RING_SIZE;
	ring_buffer__consume(pump->ring);
	pump->taken = pump->waiting;
	pump->waiting = emptied;
	pthread_mutex_unlock(&pump->lock);

	*end = (const void *)array_extend(&pump->taken, 0);
	return (const void *)pump->taken.items;
}
