/* The last stop before the socket: takes the host's pids and paths, and strangers' names, out. */
#pragma once

#include "base/table.h"
#include "serve/caller.h"
#include "stream/writer.h"

struct redactor {
	struct stream inlet;
	struct stream *outlet;
	const struct caller *caller;
	bool hides_strangers;
	struct table known_names; /* of its own targets */
};

void redactor_init(struct redactor *redactor, struct stream *outlet, const struct caller *caller,
		   bool hides_strangers);
void redactor_release(struct redactor *redactor);
