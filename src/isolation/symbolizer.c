#include "isolation/symbolizer.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"

#define OPEN_PATIENCE_NS (3 * NS_PER_SECOND)
/* Enough to sort the symbols of a very large program on a busy machine. */
#define WORK_PATIENCE_NS (10 * NS_PER_SECOND)

struct symbolizer {
	struct helper opener;
	struct helper worker;
	struct work_batch batch;
	struct work_reply reply;
	_Alignas(uint64_t) char answer[WORK_ANSWER_CAPACITY + 1]; /* one of a batch */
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

/* Returns the size of the reply's payload. */
static int call_worker(struct symbolizer *symbolizer, const void *request, size_t request_size)
{
	struct work_reply *reply = &symbolizer->reply;
	ssize_t size = helper_call(&symbolizer->worker, request, request_size, -1, reply,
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
	return size;
}

int symbolizer_ask_at_length(struct symbolizer *symbolizer, const struct work_request *request,
			     size_t size, const void **answer)
{
	if (answer)
		*answer = symbolizer->reply.payload;
	return call_worker(symbolizer, request, size);
}

int symbolizer_ask(struct symbolizer *symbolizer, enum work_kind kind, uint32_t file,
		   uint64_t offset, const void **answer)
{
	struct work_request request = { kind, file, offset };

	return symbolizer_ask_at_length(symbolizer, &request, sizeof(request), answer);
}

/* Returns how many questions from `first` on the reply answers: at least one. */
static int take_answers(struct symbolizer *symbolizer, size_t reply_size,
			const struct questions *questions, size_t first)
{
	const char *next = symbolizer->reply.payload, *end = next + reply_size;
	size_t index = first;

	for (uint32_t size; index < questions->count && (size_t)(end - next) >= sizeof(size);
	     next += size) {
		memcpy(&size, next, sizeof(size));
		next += sizeof(size);
		if (size > end - next || size > WORK_ANSWER_CAPACITY)
			return -EPROTO;
		*(char *)mempcpy(symbolizer->answer, next, size) = '\0';
		questions->on_answer(questions->context, index++, symbolizer->answer, size);
	}
	return index > first ? (int)(index - first) : -EPROTO;
}

int symbolizer_ask_each(struct symbolizer *symbolizer, uint32_t file,
			const struct questions *questions)
{
	struct work_batch *batch = &symbolizer->batch;

	batch->request = (struct work_request){ .kind = WORK_BATCH, .file = file };
	batch->kind = questions->kind;
	for (size_t done = 0; done < questions->count;) {
		batch->count = MIN(questions->count - done, MAX_BATCH_OFFSETS);
		memcpy(batch->offsets, questions->offsets + done,
		       batch->count * sizeof(*batch->offsets));

		int result = call_worker(symbolizer, batch,
					 (char *)(batch->offsets + batch->count) - (char *)batch);

		if (result >= 0)
			result = take_answers(symbolizer, result, questions, done);
		if (result < 0)
			return result;
		done += result;
	}
	return 0;
}

void symbolizer_supervise(struct symbolizer *symbolizer, struct helper_supervisor supervisor)
{
	symbolizer->opener.supervisor = supervisor;
	symbolizer->worker.supervisor = supervisor;
}

pid_t symbolizer_worker_pid(const struct symbolizer *symbolizer)
{
	return symbolizer->worker.pid;
}

int symbolizer_lending_fd(const struct symbolizer *symbolizer)
{
	return symbolizer->opener.handover_fd;
}
