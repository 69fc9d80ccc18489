/* A range of a recording, opened once and then played as often as a command needs. */
#pragma once

#include "cli/commands.h"
#include "recording/replay.h"

struct reading {
	struct archive archive;
	struct catalogue catalogue;
	/* The range that was asked for; and what report_choose() has chosen. */
	struct replay_choices choices;
	uint32_t recorded_probes;
	struct origin origin;
	/* It has all the code, and no target. */
	struct trace trunk;

	struct late_names *late;
	/* What is being played: where its records go, and who hears of each interval. */
	struct stream stream;
	struct trace *trace;
	struct play *play;
	bool must_stop, has_failed;
	struct error *err;
};

/* These two return an exit status. The second takes `fd`. */
int reading_open(struct reading *reading, const char *path, const struct moments *range,
		 const struct invocation *invocation, struct error *err);
int reading_open_fd(struct reading *reading, int fd, const char *path, const struct moments *range,
		    const struct invocation *invocation, struct error *err);
/* Adds the names and lines that the recording lacks, and says how it was made. */
int reading_complete(struct reading *reading, struct error *err);
void reading_close(struct reading *reading);

/* What was recorded of the range, without its gaps. */
uint64_t reading_duration_ns(const struct reading *reading);
bool reading_has_view(const struct reading *reading, const struct command *view);

/* Returns false to stop. */
typedef bool interval_visitor(void *context, const struct trace *trace);

/*
 * Makes `trace` a branch of the trunk, which the caller releases. It is left with the results of
 * the last interval, and with the start and the losses of all. `visit` may be NULL.
 */
int reading_play(struct reading *reading, const struct replay_choices *choices, struct trace *trace,
		 interval_visitor *visit, void *context);
