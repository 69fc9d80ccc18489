/* Numbers as people type them. Blanks around a value and the case of its unit do not matter. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Some editors start a UTF-8 file with this. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* A whole decimal number from `min` to `max`. */
bool parse_count(const char *text, uint64_t min, uint64_t max, uint64_t *count);
/* 10, 0.5, 500ms, 2mins, 1m30s. Without a unit: seconds. */
bool parse_duration(const char *text, uint64_t *duration_ns);
/* 4096, 64K, 500Mi, 1.5GiB. Units are powers of 1024. */
bool parse_size(const char *text, uint64_t *bytes);

/* Cuts blanks and line ends from both ends, in place. */
char *trim(char *text);
/* What follows `prefix` in `text`, or NULL. */
const char *after_prefix(const char *text, const char *prefix);
