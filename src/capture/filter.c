#include "capture/filter.h"

#include <bpf/btf.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "bpf/events.h"

DEFINE_CLEANUP(struct btf *, btf__free)

/* Where a controller is in the kernel's css_set depends on how the kernel was configured. */
static int subsystem_of(const struct cgroup_mount *mount)
{
	if (mount->hierarchy == HIERARCHY_V2 || after_prefix(mount->controllers, "name="))
		return -1;

	cleanup(btf__free_at) struct btf *types = btf__load_vmlinux_btf();
	int id = types ? btf__find_by_name_kind(types, "cgroup_subsys_id", BTF_KIND_ENUM) : -1;
	const char *controller = cgroup_mount_has(mount, "blkio") ? "io" : mount->controllers;
	cleanup_free char *name =
		must_format("%.*s_cgrp_id", (int)strcspn(controller, ","), controller);

	if (id < 0)
		return -1;

	const struct btf_type *type = btf__type_by_id(types, id);

	for (int i = 0; i < btf_vlen(type); i++)
		if (strcmp(btf__name_by_offset(types, btf_enum(type)[i].name_off), name) == 0)
			return btf_enum(type)[i].val;
	return -1;
}

/* The index of the target's hierarchy among those in use, or their count. */
static uint32_t space_of(const struct loader *loader, const struct target *target)
{
	const struct probes__rodata *settings = loader->bpf->rodata;
	uint32_t space = 0;

	while (space < settings->hierarchy_count &&
	       settings->hierarchies[space].id != target->cgroup.mount->hierarchy)
		space++;
	return space;
}

int filter_configure(struct loader *loader, const struct scope *scope, struct error *err)
{
	struct probes__rodata *settings = loader->bpf->rodata;

	array_for_each(target, &scope->targets) {
		settings->has_pid_targets |= target_matches_by_pid(target);
		settings->has_pidns_targets |= target->kind == SELECT_PIDNS;
		if (!target_matches_by_cgroup(target) ||
		    space_of(loader, target) < settings->hierarchy_count)
			continue;
		if (settings->hierarchy_count == MAX_HIERARCHIES)
			return error_set(
				err, -E2BIG,
				"the cgroups are in more than %d hierarchies; name them in the same one",
				MAX_HIERARCHIES);
		settings->hierarchies[settings->hierarchy_count++] =
			(struct hierarchy_setting){ target->cgroup.mount->hierarchy,
						    subsystem_of(target->cgroup.mount) };
	}
	loader_enable(loader, "scope_");
	if (settings->has_pid_targets)
		loader_enable(loader, "pid_");
	return 0;
}

static int install(struct loader *loader, const struct target *target, uint32_t number)
{
	struct scope_key key = { target->namespaces[NAMESPACE_PID].ino, SCOPE_KEY_PIDNS };

	if (target->kind == SELECT_PROGRAM)
		return 0;
	if (target->kind == SELECT_PID)
		return bpf_map__update_elem(loader->bpf->maps.scope_pids, &target->pid,
					    sizeof(target->pid), &number, sizeof(number), BPF_ANY);
	if (target_matches_by_cgroup(target))
		key = (struct scope_key){ target->cgroup.id, space_of(loader, target) };
	return bpf_map__update_elem(loader->bpf->maps.scope_targets, &key, sizeof(key), &number,
				    sizeof(number), BPF_ANY);
}

static int depth_of(const char *path)
{
	int depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

int filter_install(struct loader *loader, const struct scope *scope, struct error *err)
{
	array_for_each(target, &scope->targets) {
		if (target_matches_by_cgroup(target) &&
		    depth_of(target->cgroup.path) > MAX_CGROUP_DEPTH)
			return error_set(
				err, -E2BIG,
				"%s is nested deeper than the limit of %d; trace a cgroup above it",
				target->name, MAX_CGROUP_DEPTH);
		if (install(loader, target, target_number(scope, target)) < 0)
			return error_from_errno(err, "cannot tell the kernel of %s", target->name);
	}
	return 0;
}

int filter_mark_processes(struct loader *loader, struct error *err)
{
	const struct bpf_program *marker = loader->bpf->progs.pid_mark_threads;

	if (!bpf_program__autoload(marker))
		return 0;
	/* Twice, for a thread that an unmarked one started behind the iterator. It writes nothing.
	 */
	return loader_iterate(marker, 1, NULL, NULL, err)
		       ?: loader_iterate(marker, 1, NULL, NULL, err);
}
