#include "top/feed.h"

#include <sys/eventfd.h>

#include "base/cleanup.h"
#include "top/board.h"

int feed_open(struct feed *feed, struct error *err)
{
	*feed = (struct feed){ .fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	return feed->fd < 0 ? error_from_errno(err, "cannot start the screen") : 0;
}

void feed_put(struct feed *feed, const struct step_records *step)
{
	pthread_mutex_lock(&feed->lock);
	*array_add(&feed->steps) = *step;
	while (steps_are_too_many(feed->steps.items + feed->first_whole,
				  feed->steps.count - feed->first_whole)) {
		struct step_records *oldest = &feed->steps.items[feed->first_whole++];

		array_free(&oldest->events);
		oldest->has_lost_events = true;
	}
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->fd, 1);
}

void feed_end(struct feed *feed)
{
	pthread_mutex_lock(&feed->lock);
	feed->has_ended = true;
	pthread_mutex_unlock(&feed->lock);
	eventfd_write(feed->fd, 1);
}

bool feed_take(struct feed *feed, step_list *steps)
{
	eventfd_read(feed->fd, &(eventfd_t){ 0 });
	pthread_mutex_lock(&feed->lock);

	bool goes_on = !feed->has_ended;

	if (steps) {
		*steps = feed->steps;
		feed->steps = (step_list){};
		feed->first_whole = 0;
	}
	pthread_mutex_unlock(&feed->lock);
	return goes_on;
}

void feed_close(struct feed *feed)
{
	array_for_each(step, &feed->steps)
		step_records_next(step);
	array_free(&feed->steps);
	close_at(&feed->fd);
}
