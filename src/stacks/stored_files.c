#include "stacks/stored_files.h"

#include <poll.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/message.h"

/* Well within what the sockets hold. */
#define MAX_SENT 16
#define MAX_REMEMBERED 16384
#define LEAST_PATIENCE_NS (10 * NS_PER_SECOND)
#define PATIENCE_NS_PER_BYTE 100

struct pending_copy {
	uint32_t file, record, target;
	bool is_sent;
	struct file_stamp stamp;
	char origin[ORIGIN_SIZE];
};

static void put_stored(struct stored_files *stored, uint32_t record, const char *name)
{
	stream_put(stored->writer->context->stream, RECORD_STORED, 0,
		   &(struct stored_record){ record }, name);
}

void stored_files_add(struct stored_files *stored, struct code_file *file, uint32_t record,
		      uint32_t target)
{
	const char *name = table_find(&stored->names, &file->stamp, sizeof(file->stamp));

	if (name) {
		put_stored(stored, record, name);
		return;
	}
	stored->last_ticket++;

	struct pending_copy *copy = table_add(&stored->queue, &stored->last_ticket,
					      sizeof(stored->last_ticket), sizeof(*copy));

	*copy = (struct pending_copy){ file->number, record, target, .stamp = file->stamp };
	snprintf(copy->origin, sizeof(copy->origin), "%s", file->path);
	stored_files_poll(stored, false);
}

static struct code_file *add_debug_file(struct stored_files *stored, struct code_file *file,
					enum debug_need need, uint32_t record, uint32_t target)
{
	struct debug_query query = debug_query_for(stored->search->files, file, need);
	struct code_file *found = debug_search_find(stored->search, &query);

	if (found)
		stored_files_add(stored, found, record, target);
	return found;
}

void stored_files_add_program(struct stored_files *stored, struct code_file *file, uint32_t target)
{
	struct code_file *with_lines = file;

	stored_files_add(stored, file, file->record, target);
	if (!code_files_describe(stored->search->files, file)->has_lines)
		with_lines = add_debug_file(stored, file, NEED_LINES, file->record, target);
	if (with_lines && *code_files_describe(stored->search->files, with_lines)->alt_build_id)
		add_debug_file(stored, with_lines, NEED_ALT, file->record, target);
}

static void finish(struct stored_files *stored, struct pending_copy *copy,
		   const struct store_reply *reply)
{
	if (reply->result == 0) {
		if (table_count(&stored->names) == MAX_REMEMBERED)
			table_clear(&stored->names);
		memcpy(table_find_or_add(&stored->names, &copy->stamp, sizeof(copy->stamp),
					 sizeof(reply->name)),
		       reply->name, sizeof(reply->name));
		put_stored(stored, copy->record, reply->name);
	} else {
		frame_writer_advise(
			stored->writer, copy->target, ADVICE_NOT_STORED "%s: %s.", copy->origin,
			reply->result == -EFBIG ? "it is more than a quarter of --store-size"
						: code_files_explain(reply->result));
	}
	stored->sent_count -= copy->is_sent;
	table_remove(&stored->queue, copy);
}

static int send_one(struct stored_files *stored, struct pending_copy *copy)
{
	const struct stack_options *options = stored->writer->context->options;
	struct code_file *file = code_files_find(stored->search->files, copy->file);
	struct store_request request = { .ticket = *(const uint32_t *)table_key(copy),
					 .store_size = options->store_size,
					 .stamp = copy->stamp };

	if (!file)
		return -ENOENT;
	memcpy(request.origin, copy->origin, sizeof(request.origin));
	memcpy(request.build_id, code_files_describe(stored->search->files, file)->build_id,
	       sizeof(request.build_id));
	snprintf(request.store, sizeof(request.store), "%s", options->store);
	stored->store_writer.name = STORE_WRITER_NAME;
	stored->store_writer.handover_fd = symbolizer_lending_fd(stored->search->files->symbolizer);
	return code_files_ask(stored->search->files, file, WORK_LEND, request.ticket, NULL)
		       ?: helper_send(&stored->store_writer, &request,
				      offsetof(struct store_request, store) + strlen(request.store),
				      -1);
}

static void send_waiting(struct stored_files *stored)
{
	table_for_each(struct pending_copy, copy, &stored->queue) {
		if (stored->sent_count == MAX_SENT)
			return;
		if (copy->is_sent)
			continue;

		int result = send_one(stored, copy);

		copy->is_sent = result == 0;
		if (result < 0)
			finish(stored, copy, &(struct store_reply){ .result = result });
		else if (!stored->sent_count++)
			stored->progressed_ns = monotonic_ns();
	}
}

/* The store writer is gone. The files that it had yet to take would pin their mounts. */
static void take_back(struct stored_files *stored)
{
	char ticket;

	while (message_receive(stored->store_writer.handover_fd, &ticket, sizeof(ticket), NULL,
			       MSG_DONTWAIT) > 0)
		;
	table_for_each(struct pending_copy, copy, &stored->queue)
		copy->is_sent = false;
	stored->sent_count = 0;
}

/* Returns false if the oldest is still being copied. */
static bool receive(struct stored_files *stored, bool waits)
{
	struct pending_copy *oldest = table_first(&stored->queue);
	uint64_t deadline_ns = stored->progressed_ns + LEAST_PATIENCE_NS +
			       oldest->stamp.size * PATIENCE_NS_PER_BYTE;
	struct pollfd answer = { .fd = stored->store_writer.socket, .events = POLLIN };
	struct store_reply reply = {};

	if (poll(&answer, 1, waits ? ms_until(deadline_ns) : 0) <= 0 &&
	    monotonic_ns() < deadline_ns)
		return false;

	ssize_t size = helper_receive(&stored->store_writer, &reply, sizeof(reply), 0);

	if (size < 0) {
		reply.result = size;
		take_back(stored);
	}
	stored->progressed_ns = monotonic_ns();
	finish(stored, oldest, &reply);
	return true;
}

void stored_files_poll(struct stored_files *stored, bool waits)
{
	do
		send_waiting(stored);
	while (stored->sent_count && (receive(stored, waits) || waits));
}

void stored_files_mark(struct stored_files *stored, uint64_t time_ns)
{
	table_for_each(struct pending_copy, copy, &stored->queue) {
		struct code_file *file = code_files_find(stored->search->files, copy->file);

		if (file)
			file->used_ns = time_ns;
	}
}

void stored_files_release(struct stored_files *stored)
{
	helper_release(&stored->store_writer);
	table_clear(&stored->queue);
	table_clear(&stored->names);
}
