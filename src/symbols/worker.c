/* The worker's main loop. It holds the files, and answers questions about them. */
#include <errno.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/table.h"
#include "symbols/binary.h"
#include "symbols/sandbox.h"
#include "symbols/stamp.h"
#include "unwind/rule_source.h"

#define MAX_NAME_LENGTH 4096

struct held_file {
	int fd;
	struct file_stamp stamp;
	struct binary *binary;
	struct rule_source *rules;
};

static void drop(struct table *files, struct held_file *file)
{
	rule_source_free(file->rules);
	binary_free(file->binary);
	close(file->fd);
	table_remove(files, file);
}

static int take(struct table *files, uint32_t wanted)
{
	/* An opener that was given up on may have left a file in the queue. */
	for (;;) {
		cleanup_fd int fd = -1;
		struct held_file file = {};
		uint32_t number;

		if (message_receive(HELPER_HANDOVER_FD, &number, sizeof(number), &fd,
				    MSG_DONTWAIT) <= 0)
			return -ENOENT;
		if (number != wanted)
			continue;
		if (fd < 0 || stamp_read(fd, &file.stamp) < 0)
			return -EMFILE;
		file.fd = take_fd(&fd);
		*(struct held_file *)table_add(files, &number, sizeof(number), sizeof(file)) = file;
		return 0;
	}
}

static int put_string(char *payload, const char *string)
{
	return sprintf(payload, "%.*s", MAX_NAME_LENGTH, string ?: "") + 1;
}

static int put_rules(struct held_file *file, const struct work_request *request, void *payload)
{
	if (!file->rules)
		file->rules = rule_source_new(file->binary);
	if (request->kind == WORK_RULE_PAGE) {
		rule_source_fill_page(file->rules, request->offset, payload);
		return PAGE_ROWS * sizeof(struct unwind_row);
	}
	rule_source_find(file->rules, request->offset, payload);
	return rule_size(payload);
}

static int ask_binary(struct held_file *file, const struct work_request *request, char *payload)
{
	if (!file->binary)
		file->binary = binary_new(elf_begin(file->fd, ELF_C_READ_MMAP, NULL));
	if (!file->binary)
		return -ENOEXEC;

	switch (request->kind) {
	case WORK_BUILD_ID:
		return put_string(payload, binary_build_id(file->binary));
	case WORK_NAME:
		return put_string(payload, binary_function_at(file->binary, request->offset));
	case WORK_RULE:
	case WORK_RULE_PAGE:
		return put_rules(file, request, payload);
	default:
		return -EINVAL;
	}
}

static int answer(struct table *files, const struct work_request *request, char *payload)
{
	struct held_file *file = table_find(files, &request->file, sizeof(request->file));
	struct file_stamp now;

	if (file && (request->kind == WORK_DROP || request->kind == WORK_TAKE))
		drop(files, take_pointer(file));
	if (request->kind == WORK_TAKE)
		return take(files, request->file);
	if (!file)
		return -ENOENT;

	int result = request->kind == WORK_CHECK ? 0 : ask_binary(file, request, payload);

	/* Afterwards, so that an answer read from a file that was being rewritten is withheld. */
	if (stamp_read(file->fd, &now) < 0 || !stamp_is_same_content(&file->stamp, &now))
		return -ESTALE;
	return result;
}

int worker_main(void)
{
	static struct work_reply reply;
	static struct table files;
	struct work_request request;

	prctl(PR_SET_NAME, WORKER_NAME);
	elf_version(EV_CURRENT);
	if (!sandbox_enter())
		return EXIT_FAILURE;
	while (message_receive(HELPER_REQUEST_FD, &request, sizeof(request), NULL, 0) > 0) {
		reply.result = answer(&files, &request, reply.payload);
		message_send(HELPER_REQUEST_FD, &reply,
			     offsetof(struct work_reply, payload) +
				     (reply.result > 0 ? reply.result : 0),
			     -1);
	}
	return EXIT_SUCCESS;
}
