/* What `top` knows: a row for each target, and the records of the last minute. */
#pragma once

#include "diagnosis/diagnosis.h"
#include "recording/definitions.h"

struct row {
	const struct traced_target *target;
	char *key, *name;
	/* Of the last interval. The parts are those of its requests' time, if it has had any. */
	double cpus, requests_per_second;
	uint64_t p99_ns, parts_ns[PART_IDLE];
	bool serves, is_lower_bound;
	/* The first finding of the window, or NULL. The culprit may be NULL too. */
	const struct rule *rule;
	char *culprit, *summary;
	double badness;
};

struct board {
	/* Set by the caller, as is how the trace groups and shows. */
	struct trace trace;

	/* The trace holds an interval that has ended. */
	bool has_interval;
	struct definitions definitions;
	ARRAY(struct step_records) history;
	/* From a target's number to when it last had a finding. */
	struct table troubled;
	/* The numbers of those that did nothing, and had no finding, in the interval that ended
	 * then. */
	struct table sleeping;
	uint64_t judged_ns;
	ARRAY(struct row) rows; /* the worst first */
};

/* Takes over the step's records. Returns false if one is malformed. */
bool board_take(struct board *board, struct step_records *step);
/* Makes the rows of the last step. They last until the next step is taken. */
void board_judge(struct board *board);
void board_release(struct board *board);

/*
 * One interval is too short to judge by. This is a branch with the last few seconds of the targets
 * whose numbers are the table's keys. The caller releases it before the next step is taken.
 */
struct trace board_window(const struct board *board, const struct table *numbers);
/* Puts the numbers that a row is made of in such a table, with that value. */
void board_add_sources(const struct board *board, const struct traced_target *target,
		       struct table *numbers, uint64_t value);
/* What the window has for a row, or NULL. */
const struct traced_target *window_target(const struct trace *window, const struct row *row);

/* Writes the history as a recording. Returns 0 or a negative errno. */
int board_save(struct board *board, int fd);

/* Whether the steps are more than a board would keep. */
bool steps_are_too_many(const struct step_records *steps, size_t count);
