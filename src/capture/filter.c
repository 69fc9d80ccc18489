#include "capture/filter.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "bpf/events.h"

/* For cgroups that wait for a name, and containers that are left out. */
#define SPARE_ENTRIES 4096

/* Where a controller is in the kernel's css_set depends on how the kernel was configured. */
static int subsystem_of(struct loader *loader, const struct cgroup_mount *mount)
{
	if (mount->hierarchy == HIERARCHY_V2 || after_prefix(mount->controllers, "name="))
		return -1;

	const struct btf *types = loader_kernel_types(loader);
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

/* The index of the hierarchy among those in use, or their count. */
static uint32_t space_of(const struct loader *loader, const struct cgroup_mount *mount)
{
	const struct settings *settings = &loader->settings;
	uint32_t space = 0;

	while (space < settings->hierarchy_count &&
	       settings->hierarchies[space].id != mount->hierarchy)
		space++;
	return space;
}

static int use_hierarchy(struct loader *loader, const struct cgroup_mount *mount, struct error *err)
{
	struct settings *settings = &loader->settings;

	if (space_of(loader, mount) < settings->hierarchy_count)
		return 0;
	if (settings->hierarchy_count == MAX_HIERARCHIES)
		return error_set(
			err, -E2BIG,
			"the cgroups are in more than %d hierarchies; name them in the same one",
			MAX_HIERARCHIES);
	settings->hierarchies[settings->hierarchy_count++] =
		(struct hierarchy_setting){ mount->hierarchy, subsystem_of(loader, mount) };
	settings->rare.has_several_hierarchies = settings->hierarchy_count > 1;
	return 0;
}

int filter_configure(struct loader *loader, const struct scope *scope, struct error *err)
{
	struct settings *settings = &loader->settings;
	struct rare_settings *rare = &settings->rare;
	int result = 0;

	if (scope_watches(scope)) {
		/* The second is for a container that has no cgroup of its own in the first. */
		result = use_hierarchy(loader, scope->watched.mount, err)
				 ?: use_hierarchy(loader, scope->layout.mounts.items, err);
		settings->watched_id = scope->watched.id;
		settings->watches_targets = selection_watches(scope->selection);
		rare->may_have_namespace_targets = true;
		rare->divides_targets = scope_divides(scope);
	}
	array_for_each(target, &scope->targets) {
		settings->has_pid_targets |= target_matches_by_pid(target);
		rare->may_have_namespace_targets |= target_matches_by_namespace(target);
		if (target->kind == SELECT_HOST)
			settings->host_target = target_tag(scope, target);
		if (target_matches_by_cgroup(target))
			result = result ?: use_hierarchy(loader, target->cgroup.mount, err);
	}
	settings->is_decided_by_v2 = settings->hierarchy_count == 1 &&
				     settings->hierarchies[0].id == HIERARCHY_V2 &&
				     !settings->host_target;
	settings->comm_filter = scope->selection->comm_filter;
	settings->hides_tracer = scope->hides_tracer;
	settings->boundary = scope->selection->boundary;
	rare->client_pid = scope->selection->client_pid;
	rare->has_boundary = selection_is_bounded(scope->selection);
	rare->has_exceptions = scope->hides_tracer || scope->selection->comm_filter.starts;
	return result;
}

void filter_enable(struct loader *loader, const struct scope *scope)
{
	const struct settings *settings = &loader->settings;
	size_t entries = scope->targets.count + 1;
	size_t later = scope->selection->max_targets + SPARE_ENTRIES;

	if (scope_watches(scope))
		loader_enable(loader, "watch_");
	if (settings->watches_targets)
		entries += later;
	if (settings->rare.divides_targets) {
		entries += scope->parts.count + later;
		bpf_map__set_max_entries(loader->bpf->maps.scope_claims,
					 scope->parts.count + later);
	}
	if (settings->rare.client_pid)
		loader_enable(loader, "client_");
	bpf_map__set_max_entries(loader->bpf->maps.scope_targets, entries);
	loader_enable(loader, "scope_");
	if (settings->has_pid_targets)
		loader_enable(loader, "pid_");
	loader_enable(loader, "move_");
}

void filter_fence(struct loader *loader, const struct scope *scope)
{
	const struct boundary *boundary = &scope->selection->boundary;
	ARRAY(uint64_t) cgroup_ids = {};

	if (boundary->cgroup_id && boundary->hierarchy == HIERARCHY_V2) {
		*array_add(&cgroup_ids) = boundary->cgroup_id;
	} else if (!scope_watches(scope)) {
		array_for_each(target, &scope->targets)
			if (target_matches_by_cgroup(target) &&
			    target->cgroup.mount->hierarchy == HIERARCHY_V2)
				*array_add(&cgroup_ids) = target->cgroup.id;
		if (cgroup_ids.count < scope->targets.count)
			cgroup_ids.count = 0;
	}
	/* The gate tells neighbours apart by cgroup v2. */
	if (loader->settings.names_neighbours && loader->settings.hierarchies[0].id != HIERARCHY_V2)
		loader->pass.kinds &= ~GATE_THREADS;
	/* The programs that take a new process into the scope must run before the others. */
	if (loader->settings.has_pid_targets || scope_watches(scope))
		loader->pass.kinds &= ~GATE_LIVES;
	gate_fence(&loader->pass, cgroup_ids.items, cgroup_ids.count);
	array_free(&cgroup_ids);
}

const struct cgroup_mount *filter_first_hierarchy(struct loader *loader,
						  const struct cgroup_layout *layout)
{
	struct error ignored;

	array_for_each(mount, &layout->mounts)
		if (space_of(loader, mount) == 0 && use_hierarchy(loader, mount, &ignored) == 0)
			return mount;
	return NULL;
}

struct scope_key filter_key_of(const struct loader *loader, const struct target *target)
{
	uint32_t layer = target->is_part ? LAYER_PARTS : LAYER_TARGETS;

	if (target_matches_by_cgroup(target))
		return (struct scope_key){ target->cgroup.id,
					   space_of(loader, target->cgroup.mount) + layer };
	if (target_matches_by_namespace(target))
		return (struct scope_key){ target->namespaces[target->namespace_kind].ino,
					   SCOPE_KEY_NAMESPACE + layer };
	return (struct scope_key){};
}

static int depth_of(const char *path)
{
	int depth = 0;

	for (; *path; path++)
		depth += *path == '/';
	return depth;
}

static void forget_verdicts(struct loader *loader)
{
	__atomic_add_fetch(&loader->live->verdict_salt, SALT_STEP, __ATOMIC_SEQ_CST);
}

/* A part that is added again keeps its claim. */
static int open_claim(struct loader *loader, enum tag part)
{
	int result = bpf_map_update_elem(bpf_map__fd(loader->bpf->maps.scope_claims), &part,
					 &(uint32_t){ NO_TARGET }, BPF_NOEXIST);

	return result == -EEXIST ? 0 : result;
}

int filter_add(struct loader *loader, const struct target *target, enum tag tag)
{
	struct scope_key key = filter_key_of(loader, target);

	if (target->kind == SELECT_PROGRAM || target->kind == SELECT_HOST)
		return 0;
	if (target->kind == SELECT_PID)
		return bpf_map_update_elem(bpf_map__fd(loader->bpf->maps.pid_targets), &target->pid,
					   &tag, BPF_ANY);
	if (!key.id || (target_matches_by_cgroup(target) &&
			(key.space % LAYER_PARTS == loader->settings.hierarchy_count ||
			 depth_of(target->cgroup.path) > MAX_CGROUP_DEPTH)))
		return -E2BIG;

	int result = target->is_part && tag != IGNORED_TAG ? open_claim(loader, tag) : 0;

	result = result
			 ?: bpf_map_update_elem(bpf_map__fd(loader->bpf->maps.scope_targets), &key,
						&tag, BPF_ANY);
	if (target_matches_by_namespace(target) && target->is_part)
		loader->live->has_namespace_parts = true;
	else if (target_matches_by_namespace(target))
		loader->live->target_namespace_kinds |= 1 << target->namespace_kind;
	forget_verdicts(loader);
	return result;
}

uint32_t filter_entry(const struct loader *loader, struct scope_key key)
{
	uint32_t entry = 0;

	bpf_map_lookup_elem(bpf_map__fd(loader->bpf->maps.scope_targets), &key, &entry);
	return entry;
}

void filter_remove(struct loader *loader, struct scope_key key, uint32_t entry)
{
	if (filter_entry(loader, key) != entry)
		return;
	bpf_map_delete_elem(bpf_map__fd(loader->bpf->maps.scope_targets), &key);
	forget_verdicts(loader);
}

enum tag filter_new_tag(struct loader *loader)
{
	uint64_t tag = __atomic_add_fetch(&loader->live->last_tag, 1, __ATOMIC_SEQ_CST);

	return tag < IGNORED_TAG ? tag : NO_TARGET;
}

enum tag filter_claim(const struct loader *loader, enum tag part)
{
	enum tag whole = NO_TARGET;

	bpf_map_lookup_elem(bpf_map__fd(loader->bpf->maps.scope_claims), &part, &whole);
	return whole;
}

void filter_drop_claim(struct loader *loader, enum tag part)
{
	bpf_map_delete_elem(bpf_map__fd(loader->bpf->maps.scope_claims), &part);
}

int filter_meet_client(struct loader *loader, struct error *err)
{
	if (!loader->settings.rare.client_pid)
		return 0;
	return program_iterate(loader->bpf->progs.client_meet, 1, NULL, NULL, err)
		       ?: loader->live->client_pidns
			  ? 0
			  : error_set(err, -ESRCH, "the client has gone");
}

int filter_mark_processes(struct loader *loader, struct error *err)
{
	const struct bpf_program *marker = loader->bpf->progs.pid_mark_threads;

	if (!bpf_program__autoload(marker))
		return 0;
	/* Twice, for a thread that an unmarked one started behind the iterator. It writes nothing.
	 */
	return program_iterate(marker, 1, NULL, NULL, err)
		       ?: program_iterate(marker, 1, NULL, NULL, err);
}
