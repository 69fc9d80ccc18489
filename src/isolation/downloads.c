#include "isolation/downloads.h"

#include <elfutils/debuginfod.h>
#include <errno.h>
#include <poll.h>
#include <unistd.h>

#include "isolation/protocol.h"

struct download {
	int result;
	bool has_started;
	char *path;
};

static void finish(struct downloads *downloads, struct download *download, int result)
{
	download->result = result;
	downloads->unfinished--;
}

static struct fetcher *idle_fetcher(struct downloads *downloads)
{
	for (size_t i = 0; i < FETCHER_COUNT; i++)
		if (!downloads->fetchers[i].download)
			return &downloads->fetchers[i];
	return NULL;
}

static void start_queued(struct downloads *downloads)
{
	table_for_each(struct download, download, &downloads->by_build_id) {
		struct fetcher *fetcher = idle_fetcher(downloads);

		if (!fetcher)
			return;
		if (download->has_started)
			continue;
		download->has_started = true;
		fetcher->helper.name = FETCHER_NAME;
		fetcher->helper.handover_fd = -1;
		fetcher->helper.environment = environ;

		int result = helper_send(&fetcher->helper, table_key(download),
					 table_key_size(download), -1);

		if (result < 0)
			finish(downloads, download, result);
		else
			fetcher->download = download;
	}
}

int downloads_get(struct downloads *downloads, const char *build_id, const char **path)
{
	const char *servers = secure_getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "";
	struct download *download = table_find(&downloads->by_build_id, build_id, strlen(build_id));

	if (!*build_id || !servers[strspn(servers, " ")])
		return -ENOENT;
	if (!download) {
		download = table_add(&downloads->by_build_id, build_id, strlen(build_id),
				     sizeof(*download));
		download->result = -EINPROGRESS;
		downloads->unfinished++;
		start_queued(downloads);
	}
	*path = download->path;
	return download->result;
}

const char *downloads_explain(int failure)
{
	return failure == -ELIBACC ? "libdebuginfod is not installed" : strerror(-failure);
}

static void receive(struct downloads *downloads, struct fetcher *fetcher)
{
	struct fetch_reply reply = {};
	ssize_t size = helper_receive(&fetcher->helper, &reply, sizeof(reply) - 1, 0);

	fetcher->download->path = must_copy_string(reply.path);
	finish(downloads, fetcher->download, size < 0 ? size : reply.result);
	fetcher->download = NULL;
}

void downloads_poll(struct downloads *downloads, int timeout_ms)
{
	struct pollfd replies[FETCHER_COUNT];

	if (!downloads->unfinished)
		return;
	for (size_t i = 0; i < FETCHER_COUNT; i++) {
		const struct fetcher *fetcher = &downloads->fetchers[i];

		replies[i] = (struct pollfd){ .fd = fetcher->download ? fetcher->helper.socket : -1,
					      .events = POLLIN };
	}
	if (poll(replies, FETCHER_COUNT, timeout_ms) <= 0)
		return;
	for (size_t i = 0; i < FETCHER_COUNT; i++)
		if (replies[i].revents)
			receive(downloads, &downloads->fetchers[i]);
	start_queued(downloads);
}

void downloads_release(struct downloads *downloads)
{
	for (size_t i = 0; i < FETCHER_COUNT; i++)
		helper_release(&downloads->fetchers[i].helper);
	table_for_each(struct download, download, &downloads->by_build_id)
		free(download->path);
	table_clear(&downloads->by_build_id);
}
