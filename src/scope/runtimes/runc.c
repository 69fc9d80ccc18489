#include "base/proc.h"
#include "scope/runtimes/runtimes.h"

static void add_from_state(struct containers *containers, json_t *state, const char *path)
{
	const char *id, *controller;
	double pid, start_ticks;
	json_t *directory;
	struct proc_stat stat;

	(void)path;
	if (json_unpack(state, "{s:s, s:F, s:F}", "id", &id, "init_process_pid", &pid,
			"init_process_start", &start_ticks) < 0)
		return;

	bool running = proc_read_stat(pid, &stat) && !stat.is_dead &&
		       (double)stat.start_ticks == start_ticks;
	struct container *container =
		containers_add(containers, "runc", id, NULL, NULL, running ? pid : 0);

	if (!container)
		return;
	json_object_foreach(json_object_get(state, "cgroup_paths"), controller, directory)
		if (json_is_string(directory))
			*array_add(&container->cgroup_directories) =
				must_copy_string(json_string_value(directory));
}

void runc_list(struct containers *containers)
{
	runtime_visit_state(containers, "/run/runc", "*/state.json", add_from_state);
}
