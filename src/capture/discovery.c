#include "capture/discovery.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"

#define FIRST_PAUSE_NS (4 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_SECOND
#define PATIENCE_NS (3 * NS_PER_SECOND)
/* Where a look takes long and no new cgroup asks for one, it rests for longer. */
#define REST_FACTOR 1000
#define LONGEST_REST_NS (3 * NS_PER_SECOND)

struct discovery {
	struct survey *survey;
	int wake_fd;
	pthread_t thread;

	pthread_mutex_t lock; /* of the rest */
	pthread_cond_t changed;
	bool must_stop;
	uint64_t poked_ns;
	uint64_t looked_ns;
	target_list found;
	struct error refusal;
};

static bool wait_until(struct discovery *discovery, uint64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND };

	return pthread_cond_clockwait(&discovery->changed, &discovery->lock, CLOCK_MONOTONIC,
				      &deadline) != ETIMEDOUT;
}

static void look(struct discovery *discovery)
{
	uint64_t began_ns = monotonic_ns();
	struct error refusal = {};
	target_list found = {};

	pthread_mutex_unlock(&discovery->lock);
	survey_run(discovery->survey, &found, &refusal);
	pthread_mutex_lock(&discovery->lock);
	array_for_each(target, &found)
		*array_add(&discovery->found) = *target;
	if (*refusal.message)
		discovery->refusal = refusal;
	if (found.count)
		eventfd_write(discovery->wake_fd, 1);
	array_free(&found);
	discovery->looked_ns = began_ns;
	pthread_cond_broadcast(&discovery->changed);
}

static void *run(void *context)
{
	struct discovery *discovery = context;

	pthread_mutex_lock(&discovery->lock);
	while (!discovery->must_stop) {
		look(discovery);

		uint64_t now_ns = monotonic_ns(), took_ns = now_ns - discovery->looked_ns;
		uint64_t pause_ns =
			MIN(FIRST_PAUSE_NS + (now_ns - discovery->poked_ns) / 2,
			    MAX(LONGEST_PAUSE_NS, MIN(took_ns * REST_FACTOR, LONGEST_REST_NS)));

		/* However often it is poked, it rests as long as it has worked. */
		while (!discovery->must_stop &&
		       wait_until(discovery, now_ns + (discovery->poked_ns > discovery->looked_ns
							       ? MIN(took_ns, pause_ns)
							       : pause_ns)))
			;
	}
	pthread_mutex_unlock(&discovery->lock);
	return NULL;
}

struct discovery *discovery_start(struct survey *survey, int wake_fd, struct error *err)
{
	struct discovery *discovery = must_new(struct discovery);

	*discovery = (struct discovery){ .survey = survey,
					 .wake_fd = wake_fd,
					 .lock = PTHREAD_MUTEX_INITIALIZER,
					 .changed = PTHREAD_COND_INITIALIZER };
	errno = pthread_create(&discovery->thread, NULL, run, discovery);
	if (!errno)
		return discovery;
	error_from_errno(err, "cannot start a thread");
	free(discovery);
	return NULL;
}

void discovery_free(struct discovery *discovery)
{
	if (!discovery)
		return;
	pthread_mutex_lock(&discovery->lock);
	discovery->must_stop = true;
	pthread_cond_broadcast(&discovery->changed);
	pthread_mutex_unlock(&discovery->lock);
	pthread_join(discovery->thread, NULL);
	targets_release(&discovery->found);
	free(discovery);
}

void discovery_poke(struct discovery *discovery)
{
	pthread_mutex_lock(&discovery->lock);
	discovery->poked_ns = monotonic_ns();
	pthread_cond_broadcast(&discovery->changed);
	pthread_mutex_unlock(&discovery->lock);
}

void discovery_wait_for_look(struct discovery *discovery)
{
	uint64_t asked_ns = monotonic_ns();

	discovery_poke(discovery);
	pthread_mutex_lock(&discovery->lock);
	while (discovery->looked_ns < asked_ns && wait_until(discovery, asked_ns + PATIENCE_NS))
		;
	pthread_mutex_unlock(&discovery->lock);
}

uint64_t discovery_take(struct discovery *discovery, target_list *found, struct error *refusal)
{
	pthread_mutex_lock(&discovery->lock);

	uint64_t looked_ns = discovery->looked_ns;

	*found = discovery->found;
	*refusal = discovery->refusal;
	discovery->found = (target_list){};
	pthread_mutex_unlock(&discovery->lock);
	return looked_ns;
}
