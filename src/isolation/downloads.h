/* Debug files from the servers in DEBUGINFOD_URLS, fetched while the trace goes on. */
#pragma once

#include "base/table.h"
#include "isolation/helper.h"

/* Several, so that one large file does not hold up the rest. */
#define FETCHER_COUNT 4

/* All zeros is ready for use. */
struct downloads {
	struct table by_build_id;
	size_t unfinished;
	struct fetcher {
		struct helper helper;
		struct download *download; /* NULL while it is idle */
	} fetchers[FETCHER_COUNT];
};

/*
 * Sets `*path` to the file on the host, or returns a negative errno: -EINPROGRESS until it has
 * come, -ENOENT if there is no server or none has it. Never blocks.
 */
int downloads_get(struct downloads *downloads, const char *build_id, const char **path);
/* A failure, as the end of a sentence. */
const char *downloads_explain(int failure);
/* Takes in those that have finished, after waiting for one for up to `timeout_ms`. */
void downloads_poll(struct downloads *downloads, int timeout_ms);
void downloads_release(struct downloads *downloads);
