#include "isolation/symbolizer.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "isolation/helper.h"

#define OPEN_PATIENCE_NS (3 * NS_PER_SECOND)
/* Enough to sort the symbols of a very large program on a busy machine. */
#define WORK_PATIENCE_NS (10 * NS_PER_SECOND)

struct symbolizer {
	struct helper opener;
	struct helper worker;
	struct work_reply reply;
};

struct symbolizer *symbolizer_new(struct error *err)
{
	int handover[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, handover) < 0) {
		error_from_errno(err, "cannot make a socket for the worker");
		return NULL;
	}

	struct symbolizer *symbolizer = must_new(struct symbolizer);

	symbolizer->opener = (struct helper){ .name = OPENER_NAME, .handover_fd = handover[0] };
	symbolizer->worker = (struct helper){ .name = WORKER_NAME, .handover_fd = handover[1] };
	return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	helper_release(&symbolizer->opener);
	helper_release(&symbolizer->worker);
	close(symbolizer->opener.handover_fd);
	close(symbolizer->worker.handover_fd);
	free(symbolizer);
}

int symbolizer_hand_over(struct symbolizer *symbolizer, const struct open_request *request,
			 int root, struct file_stamp *stamp)
{
	struct open_reply reply = {};
	ssize_t size = helper_call(&symbolizer->opener, request,
				   offsetof(struct open_request, path) + strlen(request->path),
				   root, &reply, sizeof(reply), OPEN_PATIENCE_NS);

	if (size < 0 || reply.result < 0)
		return size < 0 ? size : reply.result;
	*stamp = reply.stamp;
	return 0;
}

int symbolizer_fingerprint(struct symbolizer *symbolizer, const struct fingerprint_request *request,
			   struct fingerprint_reply *reply)
{
	return helper_call(&symbolizer->opener, request, sizeof(*request), -1, reply,
			   sizeof(*reply), OPEN_PATIENCE_NS);
}

int symbolizer_ask(struct symbolizer *symbolizer, enum work_kind kind, uint32_t file,
		   uint64_t offset, const void **answer)
{
	struct work_request request = { kind, file, offset };
	struct work_reply *reply = &symbolizer->reply;
	ssize_t size = helper_call(&symbolizer->worker, &request, sizeof(request), -1, reply,
				   sizeof(*reply) - 1, WORK_PATIENCE_NS);

	if (size < 0)
		return size;
	/* The worker reads hostile files, so its word is checked too. */
	size -= offsetof(struct work_reply, payload);
	if (size >= 0 && reply->result < 0 && reply->result > -4096)
		return reply->result;
	if (size < 0 || reply->result != size)
		return -EPROTO;
	reply->payload[size] = '\0';
	if (answer)
		*answer = reply->payload;
	return size;
}

int symbolizer_lending_fd(const struct symbolizer *symbolizer)
{
	return symbolizer->opener.handover_fd;
}
