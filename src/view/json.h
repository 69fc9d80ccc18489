/* The pieces that all JSON views are made of. */
#pragma once

#include <jansson.h>

#include "view/view.h"

#define JSON_SCHEMA 1

/* Any bytes as a string; NULL as null. */
json_t *json_text(const char *bytes);
/* In RFC 3339. */
json_t *json_time(uint64_t realtime_ns);
void json_add_histogram(json_t *object, const struct histogram *histogram);
void json_add_pids(json_t *object, const struct record_thread *thread);

/* The keys that every result has. Its "targets" is an empty array. */
json_t *json_result(const struct trace *trace, const struct output *output);
/* Adds a target with its common keys to the result, and returns it. */
json_t *json_add_target(json_t *result, const struct trace *trace,
			const struct traced_target *target, bool is_empty);
/* Prints one line, and releases `object`. */
void json_print_line(json_t *object, const struct output *output);

static inline void json_add_number(json_t *object, const char *key, uint64_t number)
{
	json_object_set_new(object, key, json_integer(number < INT64_MAX ? number : INT64_MAX));
}

/* Adds `child` to `object`, and returns it. */
static inline json_t *json_add(json_t *object, const char *key, json_t *child)
{
	json_object_set_new(object, key, child);
	return child;
}

static inline json_t *json_append_object(json_t *array)
{
	json_t *object = json_object();

	json_array_append_new(array, object);
	return object;
}

json_t *json_tally(const struct table *tally);
