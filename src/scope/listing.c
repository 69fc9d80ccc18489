#include "scope/listing.h"

#include <errno.h>

#include "base/cleanup.h"
#include "scope/namespaces.h"

void container_put(const struct containers *containers, const struct container *container,
		   const struct cgroup_layout *layout, struct stream *stream)
{
	cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;
	struct target_record facts = { .pid = container->pid };
	struct error ignored;

	/* Before the cgroup, whose opening confirms that the process is still the same. */
	namespaces_of_process(container->pid, facts.namespaces);
	if (container_open_cgroup(containers, container, layout, NULL, &cgroup, &ignored) == -ESRCH)
		return;
	facts.cgroup_id = cgroup.id;

	const char *strings[TARGET_STRING_COUNT] = {
		[TARGET_ID] = container->id,	       [TARGET_NAME] = container->name,
		[TARGET_RUNTIME] = container->runtime, [TARGET_POD] = container->pod,
		[TARGET_IMAGE] = container->image,     [TARGET_CGROUP] = cgroup.path,
	};

	stream_begin(stream, RECORD_TARGET, 0, &facts, sizeof(facts));
	for (size_t i = 0; i < TARGET_STRING_COUNT; i++)
		stream_add_string(stream, strings[i]);
	array_for_each(label, &container->labels)
		if (stream->building.count + strlen(*label) < RECORD_MAX_SIZE)
			stream_add_string(stream, *label);
	stream_end(stream);
	stream_put(stream, RECORD_TARGET_STATE, 0,
		   &(struct target_state_record){
			   .state = cgroup_process_is_frozen(layout, container->pid)
					    ? TARGET_FROZEN
					    : TARGET_RUNNING });
}
