/* Where a trace's records go: to a view, or to a file. */
#pragma once

#include "cli/destination.h"
#include "stream/writer.h"

struct sink {
	struct stream stream;
	struct destination destination;
	/* It writes elsewhere, so it goes on when nobody reads its standard output any more. */
	bool ignores_output;
	/* It wants no more records. If that is a failure, `err` says why. */
	bool is_done;
	bool has_failed;
	struct error *err;
};

static inline void sink_fail(struct sink *sink)
{
	sink->is_done = sink->has_failed = true;
}
