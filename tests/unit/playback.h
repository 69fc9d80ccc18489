/* Recordings in memory, and their replay into a sketch. */
#pragma once

#include "recording/recorder.h"
#include "recording/replay.h"
#include "tests/unit/sketch.h"

struct playback {
	struct archive archive;
	struct catalogue catalogue;
	/* It holds the last interval. */
	struct sketch *sketch;
	struct stream stream;
	bool is_refused;
	struct error err, warning;
};

int memory_file(const void *bytes, size_t size);
/* Replays all of a file or a folder as one interval. Returns a negative errno. */
int playback_run(struct playback *playback, int fd, enum grouping by);
void playback_release(struct playback *playback);
#define cleanup_playback cleanup(playback_release)
