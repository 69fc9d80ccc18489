/* Finds the names and lines that a recording lacks, in the store, --debug-dir and debuginfod. */
#pragma once

#include "base/error.h"
#include "stacks/options.h"
#include "stream/writer.h"

struct late_names;

struct late_listener {
	void (*on_progress)(size_t done, size_t total);
	void (*on_trouble)(const char *sentence);
};

struct late_names *late_names_new(const struct stack_options *options);
void late_names_free(struct late_names *late);

/* Takes each record that the model has accepted. */
void late_names_note(struct late_names *late, const struct record *record);
/* Writes what it finds. With `trusts_paths` it also looks where the recording says that a file was.
 */
int late_names_find(struct late_names *late, struct stream *stream, bool trusts_paths,
		    const struct late_listener *listener, struct error *err);
