#include "cli/contents.h"

#include "cli/server_request.h"

static uint16_t details_of(enum split split)
{
	static const uint16_t details[] = {
		[SPLIT_CGROUP_NAMESPACE] = DETAIL_CGROUP_NAMESPACE,
		[SPLIT_PROCESS] = DETAIL_CGROUP_NAMESPACE | DETAIL_PROCESS,
		[SPLIT_THREAD] = DETAIL_CGROUP_NAMESPACE | DETAIL_PROCESS | DETAIL_THREAD,
	};

	return details[split];
}

void put_contents(struct stream *stream, const struct invocation *invocation)
{
	uint16_t details = details_of(invocation->capture.split) |
			   (invocation->selection.wants_parts ? DETAIL_CONTAINER : 0);
	struct contents_record contents = { .details = details,
					    .io_details = invocation->capture.keeps_io_whole
								  ? 0
								  : details,
					    .is_served = invocation_socket(invocation) != NULL };

	stream_begin(stream, RECORD_CONTENTS, 0, &contents, sizeof(contents));
	array_for_each(command, &invocation->chosen)
		stream_add_string(stream, (*command)->name);
	stream_end(stream);
}
