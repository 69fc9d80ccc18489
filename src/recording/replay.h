/*
 * Turns a recording back into the stream that a live run of one command would have had: only that
 * command's records, only the chosen targets, and the recording's short steps joined into
 * intervals. The catalogue has given the code already.
 */
#pragma once

#include "recording/catalogue.h"

struct replay_choices {
	uint32_t probes; /* whose events are wanted */
	uint32_t topics; /* a bit for each enum advice_topic */
	/* Of the catalogue's steps, those whose middles lie in it. */
	struct time_range range;
	uint64_t interval_ns; /* 0: all in one */
	/* Unless it is NULL, targets with another name are left out too. */
	const char *only_name;
};

/* Starts with the end of an interval, which is not to be shown, at the start of the first step. */
int replay_events(const struct catalogue *catalogue, const struct replay_choices *choices,
		  const struct reader_hooks *hooks, struct error *err);
