/* A trace made of hand-written records, for testing the model and the views without a kernel. */
#pragma once

#include "base/cleanup.h"
#include "stream/writer.h"
#include "view/view.h"

/* Separators and markup of every format, a terminal escape, and broken UTF-8. */
#define HOSTILE "a;b 9\n\033[2J\"\\</text><script>&]]>\xc2\x9b\xef\xbf\xbf\xff"
#define HOSTILE_ESCAPED "a;b 9\\x0a\\x1b[2J\"\\</text><script>&]]>\\xc2\\x9b\\xef\\xbf\\xbf\\xff"

struct sketch {
	struct trace trace;
	struct stream stream;
	/* What the model said of the last record. */
	enum trace_progress progress;
	char *shown;
	size_t shown_size;
};

struct sketch *sketch_blank(void);
/* Sampled at 100 Hz, with one target. */
struct sketch *sketch_new(const char *target_name);
void sketch_free(struct sketch *sketch);
DEFINE_CLEANUP(struct sketch *, sketch_free)
#define cleanup_sketch cleanup(sketch_free_at)

#define sketch_put(sketch, type, body, ...) \
	(stream_put(&(sketch)->stream, type, 0, body, ##__VA_ARGS__), (sketch)->progress)

/* These return the new number. A NULL name leaves the frame unnamed. */
uint32_t sketch_target(struct sketch *sketch, const char *name);
uint32_t sketch_file(struct sketch *sketch, const char *path, const char *build_id);
uint32_t sketch_frame(struct sketch *sketch, enum frame_kind kind, uint32_t file, uint64_t offset,
		      const char *name);

struct sketched_stack {
	uint32_t target; /* 0: the first */
	const char *comm;
	bool is_truncated;
	const uint32_t *frames;
	size_t depth;
};

#define FRAMES(...) \
	.frames = (uint32_t[]){ __VA_ARGS__ }, .depth = COUNT_OF(((uint32_t[]){ __VA_ARGS__ }))

void sketch_samples(struct sketch *sketch, int count, struct sketched_stack stack);
void sketch_source(struct sketch *sketch, uint32_t frame, const char *inlined, const char *path,
		   uint32_t line);
void sketch_calls(struct sketch *sketch, const char *name, const char *error, uint64_t count,
		  uint64_t duration_ns);
void sketch_slow_call(struct sketch *sketch, const char *name, uint32_t frame);
void sketch_loss(struct sketch *sketch, const char *cause, uint64_t count);
void sketch_end_interval(struct sketch *sketch, uint64_t time_ns);

/* Ends the interval at 2 s, unless the trace has ended. The text lasts until the next call. */
const char *sketch_show(struct sketch *sketch, view_function *view);
