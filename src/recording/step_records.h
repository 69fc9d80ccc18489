/* The records of one interval, held in memory. */
#pragma once

#include "base/table.h"
#include "recording/format.h"

struct step_records {
	/* Set by the caller, if results are kept for threads: each goes by its latest name. */
	bool keeps_times;

	uint64_t from_ns, to_ns;
	bool is_last;
	/* Its owner has freed them. */
	bool has_lost_events;
	/* The first also has the ends of code. */
	byte_list definitions, events;
	/* From a sum with its amounts set to 0, to where it is among the events. */
	struct table sums;
};

/*
 * Takes any record. Sums of one thing become one, however often the kernel has sent them. Returns
 * true if the record ends the interval.
 */
bool step_records_add(struct step_records *step, const struct record *record);
/* Empties it for the next interval. */
void step_records_next(struct step_records *step);
