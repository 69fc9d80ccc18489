#include "capture/scout.h"

#include <errno.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "base/clock.h"

#define FIRST_PAUSE_NS (4 * NS_PER_MS)
#define LONGEST_PAUSE_NS NS_PER_SECOND
#define PATIENCE_NS (3 * NS_PER_SECOND)

struct scout {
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

static bool wait_until(struct scout *scout, uint64_t deadline_ns)
{
	struct timespec deadline = { deadline_ns / NS_PER_SECOND, deadline_ns % NS_PER_SECOND };

	return pthread_cond_clockwait(&scout->changed, &scout->lock, CLOCK_MONOTONIC, &deadline) !=
	       ETIMEDOUT;
}

static void look(struct scout *scout)
{
	uint64_t began_ns = monotonic_ns();
	struct error refusal = {};
	target_list found = {};

	pthread_mutex_unlock(&scout->lock);
	survey_run(scout->survey, &found, &refusal);
	pthread_mutex_lock(&scout->lock);
	array_for_each(target, &found)
		*array_add(&scout->found) = *target;
	if (*refusal.message)
		scout->refusal = refusal;
	if (found.count)
		eventfd_write(scout->wake_fd, 1);
	array_free(&found);
	scout->looked_ns = began_ns;
	pthread_cond_broadcast(&scout->changed);
}

static void *run(void *context)
{
	struct scout *scout = context;

	pthread_mutex_lock(&scout->lock);
	while (!scout->must_stop) {
		look(scout);

		uint64_t now_ns = monotonic_ns(), took_ns = now_ns - scout->looked_ns;
		uint64_t pause_ns =
			MIN(FIRST_PAUSE_NS + (now_ns - scout->poked_ns) / 2, LONGEST_PAUSE_NS);

		/* However often it is poked, it rests as long as it has worked. */
		while (!scout->must_stop &&
		       wait_until(scout, now_ns + (scout->poked_ns > scout->looked_ns
							   ? MIN(took_ns, pause_ns)
							   : pause_ns)))
			;
	}
	pthread_mutex_unlock(&scout->lock);
	return NULL;
}

struct scout *scout_start(struct survey *survey, int wake_fd, struct error *err)
{
	struct scout *scout = must_new(struct scout);

	*scout = (struct scout){ .survey = survey,
				 .wake_fd = wake_fd,
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .changed = PTHREAD_COND_INITIALIZER };
	errno = pthread_create(&scout->thread, NULL, run, scout);
	if (!errno)
		return scout;
	error_from_errno(err, "cannot start a thread");
	free(scout);
	return NULL;
}

void scout_free(struct scout *scout)
{
	if (!scout)
		return;
	pthread_mutex_lock(&scout->lock);
	scout->must_stop = true;
	pthread_cond_broadcast(&scout->changed);
	pthread_mutex_unlock(&scout->lock);
	pthread_join(scout->thread, NULL);
	targets_release(&scout->found);
	free(scout);
}

void scout_poke(struct scout *scout)
{
	pthread_mutex_lock(&scout->lock);
	scout->poked_ns = monotonic_ns();
	pthread_cond_broadcast(&scout->changed);
	pthread_mutex_unlock(&scout->lock);
}

void scout_wait_for_look(struct scout *scout)
{
	uint64_t asked_ns = monotonic_ns();

	scout_poke(scout);
	pthread_mutex_lock(&scout->lock);
	while (scout->looked_ns < asked_ns && wait_until(scout, asked_ns + PATIENCE_NS))
		;
	pthread_mutex_unlock(&scout->lock);
}

uint64_t scout_take(struct scout *scout, target_list *found, struct error *refusal)
{
	pthread_mutex_lock(&scout->lock);

	uint64_t looked_ns = scout->looked_ns;

	*found = scout->found;
	*refusal = scout->refusal;
	scout->found = (target_list){};
	pthread_mutex_unlock(&scout->lock);
	return looked_ns;
}
