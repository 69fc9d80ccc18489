#include "cli/list.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "cli/server_request.h"
#include "cli/destination.h"
#include "scope/listing.h"
#include "stream/reader.h"

void listing_release(struct listing *listing)
{
	array_for_each(listed, &listing->containers) {
		for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
			free(listed->target.strings[i]);
		array_for_each(label, &listed->labels)
			free(*label);
		array_free(&listed->labels);
	}
	array_free(&listing->containers);
}

static void add(void *context, const struct record *record)
{
	struct listing *listing = context;
	const struct target_state_record *change = record_body(record);

	if (record->type == RECORD_TARGET_STATE && listing->containers.count &&
	    change->state == TARGET_FROZEN)
		listing->containers.items[listing->containers.count - 1].target.state =
			TARGET_FROZEN;
	if (record->type != RECORD_TARGET)
		return;

	struct listed_container *listed = array_add(&listing->containers);
	size_t size, index = 0;
	const char *strings = record_tail(record, &size);

	listed->target.facts = *(const struct target_record *)record_body(record);
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		listed->target.strings[i] = must_copy_string(record_string(record, i));
	for (const char *string = strings; string < strings + size; string += strlen(string) + 1)
		if (index++ >= TARGET_STRING_COUNT)
			*array_add(&listed->labels) = must_copy_string(string);
}

static int list_here(struct listing *listing, struct stream *stream, struct error *trouble)
{
	cleanup(containers_release) struct containers containers = {};
	cleanup(cgroup_layout_release) struct cgroup_layout layout = {};
	int result = cgroup_layout_read(&layout, trouble);

	if (result < 0)
		return result;
	containers_discover(&containers);
	array_for_each(container, &containers.all) {
		if (container_is_workload(container))
			container_put(&containers, container, &layout, stream);
		listing->stopped_count +=
			!container->pid && !container->sandbox_pid && !container->is_pause;
	}
	*trouble = containers.trouble;
	listing->trouble = *trouble->message ? trouble->message : NULL;
	return 0;
}

static int compare_listed(const void *left, const void *right)
{
	char *const *a = ((const struct listed_container *)left)->target.strings;
	char *const *b = ((const struct listed_container *)right)->target.strings;

	return strcmp(a[TARGET_POD], b[TARGET_POD]) ?: strverscmp(a[TARGET_NAME], b[TARGET_NAME]) ?: strcmp(a[TARGET_ID], b[TARGET_ID]);
}

int listing_fetch(struct listing *listing, const struct invocation *invocation, struct error *err)
{
	cleanup(stream_release) struct stream stream = { .consume = add, .consumer = listing };
	cleanup(client_release) struct client client = { .stream = &stream, .socket = -1 };

	listing->realtime_ns = clock_read_ns(CLOCK_REALTIME);
	if (invocation_socket(invocation) ? invocation_send(invocation, &client, err)
					  : list_here(listing, &stream, err))
		return -EIO;
	array_sort(&listing->containers, compare_listed);
	return 0;
}

static int run(struct invocation *invocation, struct error *err)
{
	cleanup(destination_close) struct destination destination = {};
	cleanup(listing_release) struct listing listing = {};
	struct error trouble = {};

	if (destination_open(&destination, invocation, err) < 0)
		return STATUS_FAILURE;
	if (listing_fetch(&listing, invocation, &trouble) < 0)
		return error_set(err, STATUS_FAILURE, "%s", trouble.message);
	if (destination_claim(&destination, err) < 0)
		return STATUS_FAILURE;
	if (invocation->format == FORMAT_JSON)
		view_list_json(&listing, &destination.output);
	else
		view_list_text(&listing, &destination.output);
	if (destination_flush(&destination, err) < 0)
		return STATUS_FAILURE;
	if (listing.trouble)
		error_format(err, "some containers may be missing: %s", listing.trouble);
	return STATUS_OK;
}

const struct command list_command = {
	.name = "list",
	.summary = "Which containers run here?",
	.option_groups = OPTIONS_CLIENT | OPTIONS_OUTPUT,
	.run = run,
};
