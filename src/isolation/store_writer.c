/* The store writer's main loop. It copies files into the store, which can take long or hang. */
#include <errno.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#include "base/cleanup.h"
#include "base/ending.h"
#include "base/message.h"
#include "isolation/protocol.h"
#include "symbols/stamp.h"

static int keep(const struct store_request *request, char name[STORE_NAME_SIZE])
{
	cleanup_fd int fd = handover_receive(request->ticket);
	struct store_addition addition = { SHELF_SAMPLED, fd, request->build_id, request->origin,
					   request->store_size };
	struct file_stamp stamp;
	int result = fd < 0 ? fd : store_add(request->store, &addition, name) ?: stamp_read(fd, &stamp);

	/* The copy is then not of what was sampled. */
	return result == 0 && !stamp_is_same_content(&request->stamp, &stamp) ? -ESTALE : result;
}

static bool serve_request(void)
{
	struct store_request request = {};
	struct store_reply reply = {};

	if (message_receive(HELPER_REQUEST_FD, &request,
			    offsetof(struct store_request, store) + PATH_MAX - 1, NULL, 0) <= 0)
		return false;
	reply.result = keep(&request, reply.name);
	return message_send(HELPER_REQUEST_FD, &reply, sizeof(reply), -1) == 0;
}

int store_writer_main(void)
{
	/* With file capabilities, anybody could have it write anywhere. */
	if (getauxval(AT_SECURE))
		return EXIT_FAILURE;
	prctl(PR_SET_NAME, STORE_WRITER_NAME);
	if (ending_watch_parent(&(struct error){}) < 0)
		return EXIT_FAILURE;
	while (serve_request())
		;
	return EXIT_SUCCESS;
}
