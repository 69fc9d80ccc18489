/* Hands whole intervals from the tracing thread to that of the screen. Neither waits for the other.
 */
#pragma once

#include <pthread.h>

#include "recording/step_records.h"

typedef ARRAY(struct step_records) step_list;

struct feed {
	int fd; /* readable when there is news */
	pthread_mutex_t lock;
	step_list steps;
	/* Those before it have lost their events. */
	size_t first_whole;
	bool has_ended;
};

int feed_open(struct feed *feed, struct error *err);
/* Takes over the step's records. While nothing is taken, the oldest events are dropped. */
void feed_put(struct feed *feed, const struct step_records *step);
void feed_end(struct feed *feed);
/* With `steps` NULL it takes none. The caller frees them. Returns false once the trace has ended.
 */
bool feed_take(struct feed *feed, step_list *steps);
void feed_close(struct feed *feed);
