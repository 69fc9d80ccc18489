/* A target, or a group of its threads, and its results in one interval. */
#pragma once

#include "model/block.h"
#include "model/counters.h"
#include "model/exits.h"
#include "model/limits.h"
#include "model/links.h"
#include "model/net.h"
#include "model/profile.h"
#include "model/runq.h"
#include "model/slow_calls.h"
#include "model/syscalls.h"

/* Of each interval; later ones are only counted. */
#define MAX_MOVES 1000

struct move {
	struct move_record facts;
	uint64_t time_ns;
};

struct traced_target {
	char *strings[TARGET_STRING_COUNT]; /* "" where one does not apply */
	struct target_record facts;
	enum target_state state;
	/* In this interval, up to `state_ns`, and when the interval has ended up to there. */
	uint64_t frozen_ns, alive_ns;
	uint64_t state_ns;
	uint64_t restarts, restarts_before_interval;
	/* An earlier interval has shown its end. */
	bool has_been_shown_ended;
	bool is_forgotten;

	/* For a process or a thread: who it is, and the name of the target that it is in. */
	struct record_thread task;
	uint64_t task_named_ns;
	uint64_t task_start_ns;
	const char *container;
	char *copied_container;
	/* For a process, if it is known; with spaces between the arguments. */
	const char *command_line;

	bool has_records;
	struct table advice; /* a tally of sentences */
	ARRAY(struct move) moves;
	uint64_t moves_omitted;
	struct block block;
	count_list counts;
	struct syscalls syscalls;
	struct slow_calls slow_calls;
	struct profile profile;
	struct profile waits;
	struct links links;
	struct profile goroutines;
	struct exits exits;
	struct runq runq;
	struct limits limits;
	struct net net;
	const struct limits *source_limits; /* a group has those of its first container */
};

/* Takes a record that has a thread. Returns false if it is malformed. */
bool target_add_record(struct traced_target *target, struct code *code,
		       const struct record *record);
void target_set_string(struct traced_target *target, enum target_string which, const char *text);
/* Who it is, with none of its results. `to` must be empty, or such a copy. */
void target_copy_identity(struct traced_target *to, const struct traced_target *from);
/* The caller frees these. The first stays the same from one interval or restart to the next. */
char *target_key(const struct traced_target *target);
/* With its pod or container, since the name alone is often the same in many. */
char *target_full_name(const struct traced_target *target);
void target_set_state(struct traced_target *target, enum target_state state, uint64_t time_ns);
/* The first sentence of its advice that starts so, or NULL. */
const char *target_advice(const struct traced_target *target, const char *start);
/* Puts the results in order, once the interval's records are all there. */
void target_finish(struct traced_target *target, uint64_t from_ns, uint64_t to_ns);
void target_clear_results(struct traced_target *target);
void target_release_all(struct traced_target *target);

/* False for one that had ended before the interval began. */
static inline bool target_was_there(const struct traced_target *target)
{
	return target->state != TARGET_ENDED || target->has_records ||
	       target->restarts != target->restarts_before_interval;
}

static inline const struct limits *target_limits(const struct traced_target *target)
{
	return target->source_limits ?: &target->limits;
}
