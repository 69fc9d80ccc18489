/* Takes records apart. Check one with record_is_sound() before anything else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "stream/record_types.h"

/* Whether body and tail fit the type. An unknown type is sound, and its reader skips it. */
bool record_is_sound(const struct record *record);

enum record_role record_role(const struct record *record);

static inline bool record_has_thread(const struct record *record)
{
	return record_traits_of(record->type)->subject == SUBJECT_THREAD;
}

/* Whether its body starts with the number of the target that it tells of. */
static inline bool record_has_target(const struct record *record)
{
	return record_has_thread(record) ||
	       record_traits_of(record->type)->subject == SUBJECT_TARGET;
}

static inline bool record_has_frames(const struct record *record)
{
	return record_traits_of(record->type)->tail == TAIL_FRAMES;
}

/* Records that follow each other start at multiples of 8. */
static inline size_t record_padded_size(const struct record *record)
{
	return ((size_t)record->size + 7) & ~(size_t)7;
}

static inline const void *record_body(const struct record *record)
{
	return record + 1;
}

/* The number of the target, the file or the frame that the body starts with. */
static inline uint32_t *record_subject(const struct record *record)
{
	return (uint32_t *)(record + 1);
}

const void *record_tail(const struct record *record, size_t *size);
/* The tail's string at `index`, or "" past the last. */
const char *record_string(const struct record *record, size_t index);

/* Of its body without the extras. It is less than today's struct if an older release wrote it. */
size_t record_own_size(const struct record *record);
struct record_extras record_extras(const struct record *record);

/*
 * Takes any snapshot out of a record that is to count for a later interval than its own. Returns
 * whether anything is left.
 */
bool record_outlast_interval(struct record *record);
