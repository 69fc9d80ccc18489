/* What each type of record is, for the code that handles records of any type. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "stream/probe_kinds.h"
#include "stream/records.h"

/* For how long a record holds. */
enum record_role {
	/* It has happened, or adds to a sum. The events of several intervals add up. */
	ROLE_EVENT,
	/* It holds from now on, and later records may refer to it. */
	ROLE_DEFINITION,
	/* It says what was so at the end of one interval, and is wrong for a later one. */
	ROLE_SNAPSHOT,
	/* It steers whoever reads the stream, and is not stored as a record. */
	ROLE_SIGNAL,
};

/* What the body starts with. */
enum record_subject {
	SUBJECT_NONE,
	/* The number of one of these. */
	SUBJECT_TARGET,
	SUBJECT_FILE,
	SUBJECT_FRAME,
	/* A record_thread, which starts with the number of its target. */
	SUBJECT_THREAD,
};

enum record_tail {
	TAIL_STRINGS,
	TAIL_FRAMES,
};

/* What `serve` does with it. A type whose row names no rule never reaches a client. */
enum redaction {
	REDACT_ALL,
	/* It has only numbers and the names of calls, devices and the client's own threads and
	 * code. */
	REDACT_NOTHING,
	/* The rest each have a function in serve/redact.c. */
	REDACT_TARGET,
	REDACT_NEIGHBOUR,
	REDACT_CGROUP_PATH,
	REDACT_PEER,
	REDACT_PARTY,
	REDACTION_COUNT,
};

struct record_traits {
	size_t body_size;
	/* In the first release that had the type; 0 if it has not grown since. */
	size_t first_body_size;
	enum record_role role;
	enum record_subject subject;
	enum record_tail tail;
	enum redaction redaction;
	/* A report has such an event only in a view of one of these probes. None means every view.
	 */
	uint32_t probes;
	/* It gives its subject a number, where the others refer to that. */
	bool introduces;
	/* It only describes other results, so nothing is missing from them if it is dropped. */
	bool is_remark;
	/* Where the body decides on the role; it overrides `role`. */
	enum record_role (*role_of)(const void *body);
	/* For an event that has a snapshot in it: takes that out, and says whether anything is
	 * left. */
	bool (*drop_snapshot)(void *body);
};

/* All zeros for a type that this release does not know. */
const struct record_traits *record_traits_of(unsigned int type);
