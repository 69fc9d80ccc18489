/*
 * Turns a recording back into the stream that a live run of one command would have had: only that
 * command's records, only the chosen targets, and the recording's short steps joined into
 * intervals.
 */
#pragma once

#include "base/table.h"
#include "recording/numbering.h"
#include "recording/recording.h"
#include "stream/writer.h"

struct recorded_target {
	struct record *record; /* its latest */
	bool is_left_out;
};

struct replay {
	/* Set by the caller. */
	struct recording *recording;
	struct stream *stream;
	/* The consumer sets this to stop the replay. */
	const bool *must_stop;
	void (*on_progress)(size_t done, size_t total);

	/* Set by replay_definitions(). */
	struct record *contents;
	uint64_t traits;      /* of its start */
	struct table targets; /* of struct recorded_target, by number */

	/* Set by the caller before replay_events(). */
	uint32_t probes; /* whose events are wanted */
	uint32_t topics; /* a bit for each enum advice_topic */
	const struct step *first, *last;
	uint64_t interval_ns; /* 0: all in one */

	struct numbering files, frames, target_numbers;
	uint32_t unknown_frame;
	bool is_before, is_end_of_interval;
	/* Advice that waits for the end of the interval, by what it is on. */
	struct table advice;
};

/* Writes all that is known of code, however late that was learnt, and reads who the targets are. */
int replay_definitions(struct replay *replay, struct error *err);
/* The steps whose middles lie between two offsets from the start. False if there is none. */
bool replay_choose_steps(struct replay *replay, uint64_t from_ns, uint64_t to_ns);
/* Starts with the end of an interval, which is not to be shown, at the start of the first step. */
int replay_events(struct replay *replay, struct error *err);
void replay_release(struct replay *replay);
