/* Writes a stream to a recording, one whole interval at a time. */
#pragma once

#include "recording/window.h"

struct recorder {
	/* Set by the caller. With `window.length_ns`, the file must be regular, and readable too.
	 */
	int fd; /* replaced whenever the window is trimmed */
	const char *path;
	uint64_t max_size; /* 0: no limit */
	struct window window;

	uint64_t size;
	uint64_t end_ns; /* of the last interval that was written */
	/* An interval did not fit, so the recording has been ended before it. */
	bool is_full;

	byte_list definitions, events;
	byte_list unwritten;
};

/* Writes nothing before the end of the first interval. */
int recorder_add(struct recorder *recorder, const struct record *record, struct error *err);
void recorder_release(struct recorder *recorder);
