/* Where a trace's records come from: probes that this process loads, or a server's. */
#pragma once

#include "cli/server_request.h"

struct source {
	struct scope scope;
	struct capture *capture;
	struct client client; /* its path is NULL unless it is used */
};

/* Everything that can be refused before any file is touched. These two return an exit status. */
int source_prepare(struct source *source, struct invocation *invocation, struct error *err);
/* When this returns, the probes are live. */
int source_start(struct source *source, const struct invocation *invocation, struct stream *stream,
		 struct error *err);
/* May be called again. */
void source_release(struct source *source);

/* The caller frees it. */
char *source_describe(const struct source *source);
/* Whether a program that this process starts would be in a target, unless it is one. */
bool source_is_around(const struct source *source);

/* As in capture.h. */
int source_fd(const struct source *source);
int source_poll(struct source *source, struct error *err);
bool source_all_targets_ended(const struct source *source);
bool source_delays_interval(struct source *source, uint64_t due_ns);
int source_end_interval(struct source *source, bool is_last, struct error *err);
int source_adopt_children(struct source *source, bool adopt, struct error *err);
/* The server has ended the trace, last interval and all. */
bool source_is_finished(const struct source *source);
