#include "scope/scope.h"

#include <errno.h>
#include <inttypes.h>

#include "base/cleanup.h"
#include "scope/name_lists.h"
#include "scope/own_container.h"

#define MAX_DESCRIBED_TARGETS 20

static bool match_alike(const struct target *a, const struct target *b)
{
	if (target_matches_by_cgroup(a) && target_matches_by_cgroup(b))
		return a->cgroup.mount->hierarchy == b->cgroup.mount->hierarchy &&
		       a->cgroup.id == b->cgroup.id;
	if (target_matches_by_namespace(a) && target_matches_by_namespace(b))
		return a->namespaces[a->namespace_kind].ino == b->namespaces[b->namespace_kind].ino;
	return a->kind == b->kind && strcmp(a->id, b->id) == 0;
}

/* Takes over `target`. What was named twice is one target, with the container's name. */
static void add_once(struct scope *scope, struct target *target)
{
	struct target *slot = NULL;

	array_for_each(earlier, &scope->targets)
		if (match_alike(earlier, target))
			slot = earlier;
	if (slot && !target->runtime)
		return;
	if (slot)
		target_release(slot);
	*(slot ?: array_add(&scope->targets)) = *target;
	*target = target_new(target->kind);
}

static int resolve_container(struct scope *scope, struct target *target, const char *text,
			     struct error *err)
{
	struct containers *containers = &scope->survey.containers;
	const struct container *container = containers_find(containers, text, err);

	return container ? target_from_container(target, containers, container, &scope->layout,
						 NULL, err)
			 : -ENOENT;
}

/* Leaves the target without an id if the survey is to find it. */
static int resolve(struct scope *scope, struct target *target, const char *text, struct error *err)
{
	switch (target->kind) {
	case SELECT_CONTAINER:
		return selection_watches(scope->selection)
			       ? 0
			       : resolve_container(scope, target, text, err);
	case SELECT_CGROUP:
		return scope->selection->wait
			       ? 0
			       : target_from_cgroup(target, &scope->layout, text, err);
	case SELECT_PIDNS:
	case SELECT_NAMESPACE:
		return target_from_namespace(target, &scope->layout, text, err);
	case SELECT_PID:
		return target_from_pid(target, &scope->layout, text, err);
	case SELECT_PROGRAM:
		target_from_program(target, &scope->layout, text,
				    scope->selection->client_pid ?: getpid());
		return 0;
	default:
		return 0;
	}
}

/* The hierarchy that a cgroup which does not exist yet will be in. */
static const struct cgroup_mount *mount_of_awaited(const struct cgroup_layout *layout,
						   const char *text)
{
	array_for_each(mount, &layout->mounts) {
		cleanup_free char *spelling =
			must_format("%d:%s:", mount->hierarchy, mount->controllers);

		if (path_below(text, mount->directory) ||
		    strncmp(text, spelling, strlen(spelling)) == 0)
			return mount;
	}
	return layout->mounts.items;
}

/* On hybrid cgroups some runtimes leave their containers in the daemon's v2 cgroup. */
static const struct cgroup_mount *mount_to_watch(const struct scope *scope)
{
	array_for_each(selector, &scope->selection->selectors)
		if (selector->kind == SELECT_CGROUP && scope->selection->wait)
			return mount_of_awaited(&scope->layout, selector->text);
	array_for_each(mount, &scope->layout.mounts)
		if (mount->hierarchy != HIERARCHY_V2 && !strstr(mount->controllers, "name="))
			return mount;
	return scope->layout.mounts.items;
}

static int open_watched(struct scope *scope, struct error *err)
{
	const struct cgroup_mount *mount = mount_to_watch(scope);
	const char *under = scope->selection->under;

	if (mount && cgroup_open_path(&scope->watched, &scope->layout, mount, under ?: mount->root))
		return 0;
	return cgroup_open(&scope->watched, &scope->layout, under ?: "/", err);
}

static int refuse_unmatched(const struct scope *scope, const char *pattern, struct error *err)
{
	error_format(err, "no running container matches");
	if (pattern)
		error_append(err, " '%s'", pattern);
	error_append(err, "; add --wait to wait for one.");
	containers_append_list(&scope->survey.containers, err);
	return -ENOENT;
}

/* A container that runs now may be named by any unique prefix, but only that one. */
static int spell_out_prefixes(struct scope *scope, struct selection *selection, struct error *err)
{
	array_for_each(selector, &selection->selectors) {
		if (selector->kind != SELECT_CONTAINER)
			continue;

		struct error cause = {};
		const struct container *container =
			containers_find(&scope->survey.containers, selector->text, &cause);
		bool is_named = false;

		array_for_each(other, &scope->survey.containers.all)
			is_named |= container_is_workload(other) &&
				    selection_names(selector->text, other);
		if (container && !is_named) {
			free(selector->text);
			selector->text = must_copy_string(container->id);
		} else if (!container && !is_named &&
			   (!selection_waits(selection) || strstr(cause.message, "ambiguous"))) {
			return name_is_pattern(selector->text)
				       ? refuse_unmatched(scope, selector->text, err)
				       : error_set(err, -ENOENT, "%s", cause.message);
		}
	}
	return 0;
}

static int add_running(struct scope *scope, struct error *err)
{
	const struct selection *selection = scope->selection;
	cleanup(targets_release) target_list found = {};
	struct error refusal = {};
	size_t selected = 0;

	survey_run(&scope->survey, &found, &refusal);
	if (*refusal.message)
		return error_set(err, -ENOTUNIQ, "%s%s", refusal.message,
				 selection->all || selection->host
					 ? "; or leave it out with --exclude"
					 : "");
	array_for_each(target, &found) {
		if (target->is_part) {
			*array_add(&scope->parts) = *target;
			*target = target_new(target->kind);
			continue;
		}
		selected += target->choice == CHOICE_SELECTED;
		if (target->choice != CHOICE_NOT_SELECTED)
			add_once(scope, target);
	}
	if (selected || selection_waits(selection) || !selection_watches(selection) ||
	    !(selection_has_patterns(selection) || selection_has(selection, SELECT_CONTAINER)))
		return 0;
	return refuse_unmatched(scope, NULL, err);
}

/* The boundary is all that keeps this from being the whole machine. */
static int target_from_owner(struct target *target, const struct boundary *boundary,
			     struct error *err)
{
	if (!boundary->has_owner)
		return error_set(err, -EINVAL, "the request has no scope");
	target->id = must_format("uid:%u", boundary->owner);
	target->name = must_format("processes of uid %u", boundary->owner);
	return 0;
}

static int add_implied(struct scope *scope, struct error *err)
{
	cleanup(target_release) struct target target = target_new(SELECT_HOST);

	if (scope->selection->host) {
		target.id = must_copy_string("host");
		target.name = must_copy_string("host");
	} else if (!scope->selection->all && !scope->selection->selectors.count) {
		int result = scope->selection->client_pid
				     ? target_from_owner(&target, &scope->selection->boundary, err)
				     : target_from_own_container(&target, &scope->layout, err);

		if (result < 0)
			return result;
	} else {
		return 0;
	}
	scope->hides_tracer = true;
	add_once(scope, &target);
	return 0;
}

int scope_resolve(struct scope *scope, struct selection *selection, struct error *err)
{
	int result = 0;

	*scope = (struct scope){ .selection = selection,
				 .watched = NO_CGROUP,
				 .hides_tracer = selection->client_pid };
	scope->survey =
		(struct survey){ .selection = selection,
				 .layout = &scope->layout,
				 .watched = &scope->watched,
				 .containers = { .is_for_user = selection->boundary.has_owner,
						 .user = selection->boundary.owner } };
	if (selection_has(selection, SELECT_CONTAINER) || selection->excluded.count)
		containers_discover(&scope->survey.containers);
	name_lists_split(selection, scope->survey.containers.all.items,
			 scope->survey.containers.all.count);
	if (selection->selectors.count > MAX_TARGETS)
		return error_set(err, -E2BIG, "%zu targets are more than the limit of %d",
				 selection->selectors.count, MAX_TARGETS);
	result = cgroup_layout_read(&scope->layout, err);
	if (result < 0)
		return result;
	if (selection_watches(selection))
		result = open_watched(scope, err) ?: spell_out_prefixes(scope, selection, err);
	else if (selection_divides(selection) && scope->layout.mounts.count)
		result = open_watched(scope, err);
	result = result ?: add_implied(scope, err);
	array_for_each(selector, &selection->selectors) {
		cleanup(target_release) struct target target = target_new(selector->kind);

		result = result ?: resolve(scope, &target, selector->text, err);
		if (!result && target.id)
			add_once(scope, &target);
	}
	return result ?: scope_watches(scope) ? add_running(scope, err) : 0;
}

bool scope_is_open_ended(const struct scope *scope)
{
	array_for_each(target, &scope->targets)
		if (target->kind != SELECT_CONTAINER && scope_divides(scope))
			return true;
	return selection_watches(scope->selection);
}

char *scope_describe(const struct scope *scope)
{
	const struct selection *selection = scope->selection;
	size_t count = 0, sandboxed = 0, size;
	char *text;
	FILE *file = must(open_memstream(&text, &size));

	array_for_each(target, &scope->targets) {
		if (target->choice != CHOICE_SELECTED || count++ >= MAX_DESCRIBED_TARGETS)
			continue;
		fprintf(file, "%s%s", count > 1 ? ", " : "", target->name);
		if (target->kind == SELECT_PID)
			fprintf(file, " (pid %s)", target->id);
		if (target->is_everything)
			fputs(" (which holds every process here)", file);
	}
	if (count > MAX_DESCRIBED_TARGETS)
		fprintf(file, " and %zu more", count - MAX_DESCRIBED_TARGETS);
	if (selection_watches(selection) &&
	    (selection_waits(selection) || selection_has_patterns(selection)))
		fprintf(file, "%s%s that start later", count ? " and " : "",
			selection->all || selection->host ? "all containers" : "matches");
	array_for_each(container, &scope->survey.containers.all)
		sandboxed += container_is_sandboxed(container) &&
			     selection_choose(selection, container) == CHOICE_SELECTED;
	if (sandboxed && scope_watches(scope) && !selection->client_pid)
		fprintf(file, " (but not %zu sandboxed by gVisor)", sandboxed);
	fclose(file);
	return text;
}

void scope_release(struct scope *scope)
{
	if (!scope->selection)
		return;
	targets_release(&scope->targets);
	targets_release(&scope->parts);
	survey_release(&scope->survey);
	cgroup_close(&scope->watched);
	cgroup_layout_release(&scope->layout);
}
