/* Takes records apart. Check one with record_is_sound() before anything else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "stream/records.h"

/* Whether body and tail fit the type. An unknown type is sound, and its reader skips it. */
bool record_is_sound(const struct record *record);

/* Whether its body starts with a record_thread. */
bool record_has_thread(const struct record *record);
/* Whether its body starts with the number of the target that it tells of. */
bool record_has_target(const struct record *record);
/* Whether its tail is frame numbers. */
bool record_has_frames(const struct record *record);

/* Records that follow each other start at multiples of 8. */
static inline size_t record_padded_size(const struct record *record)
{
	return ((size_t)record->size + 7) & ~(size_t)7;
}

static inline const void *record_body(const struct record *record)
{
	return record + 1;
}

const void *record_tail(const struct record *record, size_t *size);
/* The tail's string at `index`, or "" past the last. */
const char *record_string(const struct record *record, size_t index);
