/* What each type of record is, for the code that handles records of any type. */
#pragma once

#include <stddef.h>

#include "stream/records.h"

/* What the body starts with. */
enum record_subject {
	SUBJECT_NONE,
	SUBJECT_TARGET, /* its number */
	SUBJECT_THREAD, /* a record_thread, which starts with the number of its target */
};

enum record_tail {
	TAIL_STRINGS,
	TAIL_FRAMES,
};

struct record_traits {
	size_t body_size;
	/* In the first release that had the type; 0 if it has not grown since. */
	size_t first_body_size;
	enum record_subject subject;
	enum record_tail tail;
};

/* All zeros for a type that this release does not know. */
const struct record_traits *record_traits_of(unsigned int type);
