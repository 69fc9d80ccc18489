/* What this folder needs of the trace that it works for. */
#pragma once

#include "kernel/loader.h"
#include "stacks/options.h"
#include "stream/writer.h"

struct stack_context {
	const struct stack_options *options;
	struct loader *loader;
	/* Its records name a target by its tag. */
	struct stream *stream;
};

/* The time for a record. It is 0 until the trace starts. */
static inline uint64_t stack_context_now(const struct stack_context *context)
{
	uint64_t start_ns = context->loader->live->trace_start_ns;

	return start_ns ? loader_now_ns(context->loader) - start_ns : 0;
}
