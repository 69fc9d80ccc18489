/* Where results go: standard output, or the file of -o. */
#pragma once

#include "cli/commands.h"

struct destination {
	struct output output;
	const char *path; /* or NULL */
	bool is_private;
	bool was_created;
	bool is_claimed;
	/* Nobody reads any more, which ends a trace quietly. */
	bool is_closed;
};

/* Fails early if the file cannot be written, but leaves its content alone. */
int destination_open(struct destination *destination, const struct invocation *invocation,
		     struct error *err);
/* Empties the file, once there is sure to be a result. */
int destination_claim(struct destination *destination, struct error *err);
int destination_flush(struct destination *destination, struct error *err);
/* Removes a file that was made and never claimed. */
void destination_close(struct destination *destination);

/* How to print on `file`, given the terminal and the locale. */
struct output output_for(FILE *file, const struct invocation *invocation);
