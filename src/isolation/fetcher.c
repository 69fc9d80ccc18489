/* A fetcher's main loop. It downloads debug files into debuginfod's cache, and reads none. */
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/library.h"
#include "base/message.h"
#include "symbols/description.h"
#include "isolation/protocol.h"

static int fetch(const char *build_id, char **path)
{
	static debuginfod_client *client;
	typeof(debuginfod_begin) *begin = LIBRARY_FUNCTION(DEBUGINFOD_SONAME, debuginfod_begin);
	typeof(debuginfod_find_debuginfo) *find =
		LIBRARY_FUNCTION(DEBUGINFOD_SONAME, debuginfod_find_debuginfo);

	if (!begin || !find)
		return -ELIBACC;
	if (!(client = client ?: begin()))
		return -ELIBBAD;

	cleanup_fd int fd = find(client, (const unsigned char *)build_id, 0, path);

	return fd < 0 ? fd : 0;
}

static bool serve_request(void)
{
	char build_id[BUILD_ID_TEXT_SIZE] = "";
	struct fetch_reply reply = {};
	cleanup_free char *path = NULL;

	if (message_receive(HELPER_REQUEST_FD, build_id, sizeof(build_id) - 1, NULL, 0) <= 0)
		return false;
	reply.result = fetch(build_id, &path);
	snprintf(reply.path, sizeof(reply.path), "%s", path ?: "");
	return message_send(HELPER_REQUEST_FD, &reply, sizeof(reply), -1) == 0;
}

int fetcher_main(void)
{
	/* With file capabilities, anybody could have it write anywhere. */
	if (getauxval(AT_SECURE))
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, FETCHER_NAME);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while (serve_request())
		;
	return EXIT_SUCCESS;
}
