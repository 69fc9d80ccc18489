/* Answers `export`'s requests, on other threads than the one that traces. */
#pragma once

#include <pthread.h>

#include "export/http.h"
#include "model/metrics.h"

struct exporter {
	struct http_server server;
	bool serves_profiles;
	const char *socket_path; /* of `serve`, or NULL */

	pthread_mutex_t lock; /* of the rest */
	struct metrics metrics;
	bool is_stopping;
	pid_t profiler;	    /* or 0 */
	int profile_client; /* the socket that waits for it */
	pthread_cond_t profile_ended;
};

/* The caller then sets `serves_profiles`, and the settings of `metrics`. */
void exporter_init(struct exporter *exporter, void (*print_log_line)(const char *line));
void exporter_add_interval(struct exporter *exporter, const struct trace *trace);
void exporter_release(struct exporter *exporter);
