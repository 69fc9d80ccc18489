#include "stacks/script_walker.h"

#include <bpf/bpf.h>
#include <walker.skel.h>

/* A program of the probes, and the walker that it calls through `slot`. */
struct call {
	bool is_wanted;
	const struct bpf_program *caller;
	const struct bpf_map *slot;
	struct bpf_program *program;
	struct bpf_map *walk;
};

/* What the kernel knows goes on in the new programs, even a walk that is under way. */
static int take_over_maps(struct walker *own, const struct walker *earlier)
{
	struct bpf_map *map;
	int result = 0;

	bpf_object__for_each_map(map, own->obj)
		if (!result && bpf_map__autocreate(map) && !bpf_map__is_internal(map))
			result = bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(
								earlier->obj, bpf_map__name(map)));
	return result;
}

static int load(struct walker *own, const struct walker *earlier, const struct loader *loader)
{
	const struct probes *bpf = loader->bpf;
	const struct settings *settings = &loader->settings;
	const struct call calls[] = {
		{ true, bpf->progs.profile_sample, bpf->maps.stack_walker_of_sample,
		  own->progs.for_sample, own->maps.for_sample_walk },
		{ settings->blocked_states, bpf->progs.sched_switch, bpf->maps.stack_walker_of_wait,
		  own->progs.for_wait, own->maps.for_wait_walk },
		{ true, bpf->progs.wake_note_waker, bpf->maps.stack_walker_of_wake,
		  own->progs.for_wake, own->maps.for_wake_walk },
		{ settings->rare.slower_than_ns, bpf->progs.syscall_exit,
		  bpf->maps.stack_walker_of_return, own->progs.for_return,
		  own->maps.for_return_walk },
		{ settings->rare.slower_than_ns, bpf->progs.call_event_exit,
		  bpf->maps.stack_walker_of_return, own->progs.for_return_event,
		  own->maps.for_return_event_walk },
		{ settings->rare.slower_than_ns, bpf->progs.syscall_signal,
		  bpf->maps.stack_walker_of_signal, own->progs.for_signal,
		  own->maps.for_signal_walk },
	};

	for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
		bool is_called = call->is_wanted && bpf_program__autoload(call->caller);

		bpf_program__set_autoload(call->program, is_called);
		bpf_map__set_autocreate(call->walk, is_called);
		bpf_map__set_max_entries(call->walk, libbpf_num_possible_cpus());
	}

	int result = bpf_map__reuse_fd(own->maps.ring, bpf_map__fd(bpf->maps.ring));

	result = result
			 ?: bpf_map__reuse_fd(own->maps.stack_script_queries,
					      bpf_map__fd(bpf->maps.stack_script_queries));
	result = result ?: earlier ? take_over_maps(own, earlier) : 0;
	result = result ?: walker__load(own);
	for (const struct call *call = calls; !result && call < calls + COUNT_OF(calls); call++)
		if (bpf_program__autoload(call->program))
			result = bpf_map_update_elem(bpf_map__fd(call->slot), &(uint32_t){ 0 },
						     &(int){ bpf_program__fd(call->program) },
						     BPF_ANY);
	return result;
}

void script_walker_load(struct script_walker *walker, uint32_t language)
{
	struct walker *earlier = walker->bpf;

	if (walker->failure || (earlier && (walker->only_language == SCRIPT_ANY_LANGUAGE ||
					    walker->only_language == language)))
		return;
	walker->only_language = earlier ? SCRIPT_ANY_LANGUAGE : language;
	walker->bpf = walker__open();
	if (walker->bpf)
		walker->bpf->rodata->only_language = walker->only_language;
	walker->failure = walker->bpf ? load(walker->bpf, earlier, walker->loader) : -errno;
	walker->loader->live->walks_scripts = !walker->failure;
	walker__destroy(earlier);
}

int script_walker_add(struct script_walker *walker, uint32_t pid,
		      const struct script_process *process)
{
	script_walker_load(walker, process->language);
	return walker->failure
		       ?: bpf_map_update_elem(bpf_map__fd(walker->bpf->maps.processes), &pid,
					      process, BPF_ANY);
}

void script_walker_remove(struct script_walker *walker, uint32_t pid)
{
	if (walker->bpf && !walker->failure)
		bpf_map_delete_elem(bpf_map__fd(walker->bpf->maps.processes), &pid);
}

void script_walker_forget_code(struct script_walker *walker, uint64_t id)
{
	if (walker->bpf && !walker->failure)
		bpf_map_delete_elem(bpf_map__fd(walker->bpf->maps.sent_codes), &id);
}

void script_walker_release(struct script_walker *walker)
{
	walker__destroy(walker->bpf);
}
