/* Prints a line of JSON piece by piece, since a tree of all of it would be many times its source.
 */
#pragma once

#include <jansson.h>
#include <stdbool.h>

struct json_writer {
	FILE *file;
	bool needs_comma;
};

/* All of these release the values that they are given. */

/* A whole value: the next in the array that is open, or the only one. */
void json_write(struct json_writer *writer, json_t *value);
/* The same for an object, but more members can follow. */
void json_open_object(struct json_writer *writer, json_t *first_members);
/* `last_members` may be NULL. */
void json_close_object(struct json_writer *writer, json_t *last_members);
/* The next member of the object that is open. `key` must need no escapes. */
void json_open_array(struct json_writer *writer, const char *key);
void json_close_array(struct json_writer *writer);
