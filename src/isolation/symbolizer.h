/* The tracer's side of protocol.h. Every call returns within a deadline. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "isolation/helper.h"
#include "isolation/protocol.h"

struct symbolizer;

struct symbolizer *symbolizer_new(struct error *err);
void symbolizer_free(struct symbolizer *symbolizer);
void symbolizer_supervise(struct symbolizer *symbolizer, struct helper_supervisor supervisor);

/*
 * Has a file opened, for the worker to take under `request->file` with the next question.
 * `root` may be -1. Returns a negative errno.
 */
int symbolizer_hand_over(struct symbolizer *symbolizer, const struct open_request *request,
			 int root, struct file_stamp *stamp);
int symbolizer_fingerprint(struct symbolizer *symbolizer, const struct fingerprint_request *request,
			   struct fingerprint_reply *reply);

/*
 * Returns the size of the answer, which is followed by a NUL and lasts until the next call. Or:
 * -ENOENT     the worker was replaced since the file was opened: open it again
 * -ESTALE     the file has changed
 * -ETIMEDOUT  or -EPIPE: the question hung or crashed the worker
 */
int symbolizer_ask(struct symbolizer *symbolizer, enum work_kind kind, uint32_t file,
		   uint64_t offset, const void **answer);

/* The same, for a request that goes on after its struct work_request. */
int symbolizer_ask_at_length(struct symbolizer *symbolizer, const struct work_request *request,
			     size_t size, const void **answer);

/* One question at many offsets, which takes few round trips. */
struct questions {
	enum work_kind kind;
	const uint64_t *offsets;
	size_t count;
	/* Called in order, and must ask nothing itself. The answer is followed by a NUL. */
	void (*on_answer)(void *context, size_t index, const void *answer, size_t size);
	void *context;
};

/* Returns 0, or fails as above, perhaps after some answers. */
int symbolizer_ask_each(struct symbolizer *symbolizer, uint32_t file,
			const struct questions *questions);

/* 0 while there is none. */
pid_t symbolizer_worker_pid(const struct symbolizer *symbolizer);

/* The socket on which files arrive after WORK_LEND. */
int symbolizer_lending_fd(const struct symbolizer *symbolizer);
