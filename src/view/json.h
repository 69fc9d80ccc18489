/* The pieces that all JSON views are made of. */
#pragma once

#include "view/json_writer.h"
#include "view/view.h"

#define JSON_SCHEMA 1

/* Any bytes as a string; NULL as null. */
json_t *json_text(const char *bytes);
/* In RFC 3339. */
json_t *json_time(uint64_t realtime_ns);
void json_add_histogram(json_t *object, const struct histogram *histogram);
/* An object with its protocol, address and port. */
json_t *json_address(const struct net_endpoint *endpoint);
void json_add_pids(json_t *object, const struct record_thread *thread);

/* Its start and its duration. */
void json_add_range(json_t *object, struct time_range range);
/* The same of a trace's interval, and all that it lacks for those probes. */
void json_add_interval(json_t *object, const struct trace *trace, uint32_t probes);

/* Prints the keys that every result has, and leaves the array "targets" open. */
struct json_writer json_begin_result(const struct trace *trace, const struct output *output);
/* Ends the line. `last_members` may be NULL. */
void json_end_result(struct json_writer *writer, json_t *last_members);
/* An object with the keys that every target has. */
json_t *json_target(const struct trace *trace, const struct traced_target *target, bool is_empty);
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
