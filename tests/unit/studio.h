/* Makes recordings out of sketches. */
#pragma once

#include "recording/folder.h"
#include "tests/unit/playback.h"

/* What is sketched goes to the model, as in a live run, and to a recording. */
struct studio {
	struct sketch *live;
	struct stream to_model;
	struct recorder recorder;
	struct folder *folder; /* if it is set, that gets them too */
	bool only_records;
	char path[32];
	uint64_t seconds;
};

struct sketch *studio_open(struct studio *studio, enum grouping by);
/* The same, for a trace that starts at that time and also goes to the folder. */
struct sketch *studio_open_at(struct studio *studio, enum grouping by, struct folder *folder,
			      uint64_t realtime_ns);
void studio_close(struct studio *studio);

void put_with_frames(struct sketch *sketch, enum record_type type, const void *body, size_t size,
		     uint64_t time_ns);
/* New code, sometimes a new target, and sums of many kinds. */
void put_random_second(struct studio *studio);
void put_snapshots(struct studio *studio, bool is_last);
void end_second(struct studio *studio, bool is_last);
