/* One side of a comparison: what each function, peer, call and wait took, in each slice of time. */
#pragma once

#include "model/trace.h"

/* Later slices are added to the last. */
#define MAX_DIFF_SLICES 32

enum measure_kind {
	MEASURE_FUNCTION,
	MEASURE_PEER,
	MEASURE_WAIT,
	MEASURE_QUEUE,
	MEASURE_CALL,
	MEASURE_DISK,
	MEASURE_LISTENER,
	MEASURE_COUNTER,
	MEASURE_KIND_COUNT,
};

/* How much a change in it says. */
enum standing {
	STANDS_ALONE,
	/* It changes whenever one of the others does, so it comes after them. */
	STANDS_BEHIND,
	/* A wait for work: it is what all else leaves over. */
	STANDS_IDLE,
};

struct series {
	double slices[MAX_DIFF_SLICES];
};

struct measure {
	enum measure_kind kind;
	/* The foremost of its parts': one function can wait for a peer and for a lock. */
	enum standing standing;
	const char *name; /* it stays the same from one deploy to the next */
	bool is_count;	  /* else the amounts are nanoseconds */
	struct series amounts, events;
	/* The part of all amounts that stands behind. */
	double amount_behind;
};

struct measured {
	struct traced_target identity;
	struct table measures; /* by kind and name */
	/* Of each slice, the seconds for which it was there. */
	struct series seconds;
	struct series requests, requests_ns;
};

struct side {
	/* Set by the caller. */
	unsigned int kinds; /* a bit for each that is wanted */
	bool has_why;

	size_t slice_count;
	struct table targets; /* of struct measured, by target_key() */
};

/* Each interval of a trace is a slice. */
void side_add(struct side *side, const struct trace *trace);
void side_release(struct side *side);

/* Adds up the replicas of one service. */
void measured_merge(struct measured *sum, const struct measured *added);
void measured_release(struct measured *measured);

double series_total(const struct series *series);
