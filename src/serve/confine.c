#include "serve/confine.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "scope/name_lists.h"
#include "scope/namespaces.h"
#include "scope/neighbours.h"

struct confinement {
	const struct caller *caller;
	const struct policy_value *reach;
	bool is_own;
	struct cgroup_layout layout;
	/* For a namespace's inode, one of the caller's processes that is in it. */
	struct table inhabitants;
	struct error *err;
};

static void confinement_release(struct confinement *confinement)
{
	cgroup_layout_release(&confinement->layout);
	table_clear(&confinement->inhabitants);
}

static int refuse(const struct confinement *confinement, const char *what)
{
	if (!confinement->is_own)
		return error_set(confinement->err, -ENOENT, "the server cannot find that %s", what);
	return error_set(confinement->err, -EPERM,
			 "no such %s is %s, and the server's policy allows no more: %s", what,
			 confinement->caller->container ? "this container's" : "yours",
			 confinement->reach->rule);
}

static void replace(char **text, char *by)
{
	free(*text);
	*text = by;
}

static bool has_pid(const struct caller *caller, pid_t pid, const void *wanted)
{
	return caller_pid_of(caller, pid) == *(const pid_t *)wanted;
}

static int translate_pid(const struct confinement *confinement, char **text)
{
	pid_t pid = caller_find_process(confinement->caller, has_pid,
					&(pid_t){ strtol(*text, NULL, 10) });

	if (!pid || (confinement->is_own && !caller_owns(confinement->caller, pid)))
		return refuse(confinement, "process");
	replace(text, must_format("%d", pid));
	return 0;
}

struct wanted_namespace {
	char kind[16];
	uint64_t inode;
	bool must_be_own;
};

static bool is_member(const struct caller *caller, pid_t pid, const void *context)
{
	const struct wanted_namespace *wanted = context;
	cleanup_free char *path = must_format("/proc/%d/ns/%s", pid, wanted->kind);
	struct stat status;

	return stat(path, &status) == 0 && status.st_ino == wanted->inode &&
	       (!wanted->must_be_own || caller_owns(caller, pid));
}

static int translate_namespace(struct confinement *confinement, char **text)
{
	struct wanted_namespace wanted = { .must_be_own = confinement->is_own };
	pid_t inhabitant = sscanf(*text, "%15[a-z]:[%" SCNu64 "]", wanted.kind, &wanted.inode) == 2
				   ? caller_find_process(confinement->caller, is_member, &wanted)
				   : 0;

	if (!inhabitant)
		return refuse(confinement, "namespace");
	*(pid_t *)table_find_or_add(&confinement->inhabitants, &wanted.inode, sizeof(wanted.inode),
				    sizeof(inhabitant)) = inhabitant;
	replace(text, must_format("%s:[%" PRIu64 "]", wanted.kind, wanted.inode));
	return 0;
}

static bool owns_cgroup(const struct caller *caller, const struct cgroup *cgroup)
{
	struct stat status;

	if (!caller->container)
		return caller->uid && fstat(cgroup->fd, &status) == 0 &&
		       status.st_uid == caller->uid;

	/* In any hierarchy, at the path where the container is known to be alone. */
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", caller->home.pid);
	cleanup_free char *first =
		memberships ? cgroup_membership(memberships, cgroup->mount) : NULL;

	return target_matches_by_cgroup(&caller->home) && first &&
	       path_below(first, caller->home.cgroup.path) &&
	       path_below(cgroup->path, caller->home.cgroup.path);
}

/* `use_as_root`: it only narrows a search, so it may be anybody's. */
static int translate_cgroup(const struct confinement *confinement, char **text, bool use_as_root)
{
	int hierarchy;
	uint64_t id;

	array_for_each(mount, &confinement->layout.mounts) {
		if (sscanf(*text, "%d:%" SCNu64, &hierarchy, &id) != 2 ||
		    mount->hierarchy != hierarchy)
			continue;

		cleanup_free char *path = neighbours_path(
			&(struct neighbours){ .mount = mount, .layout = &confinement->layout }, id);
		cleanup(cgroup_close) struct cgroup cgroup = NO_CGROUP;

		if (path && cgroup_open_path(&cgroup, &confinement->layout, mount, path) &&
		    (use_as_root || !confinement->is_own ||
		     owns_cgroup(confinement->caller, &cgroup))) {
			replace(text, use_as_root ? take_pointer(path)
						  : must_format("%d:%s:%s", hierarchy,
								mount->controllers, path));
			return 0;
		}
	}
	return refuse(confinement, "cgroup");
}

static int translate(struct confinement *confinement, struct selector *selector)
{
	switch (selector->kind) {
	case SELECT_PID:
		return translate_pid(confinement, &selector->text);
	case SELECT_PIDNS:
	case SELECT_NAMESPACE:
		return translate_namespace(confinement, &selector->text);
	case SELECT_CGROUP:
		return translate_cgroup(confinement, &selector->text, false);
	default:
		return 0;
	}
}

static bool names_containers(const struct selector *selector)
{
	return selector->kind == SELECT_CONTAINER || selector->kind >= SELECT_POD;
}

/* Whatever names containers must name this one, and then stands for it. */
static int narrow_to_container(const struct confinement *confinement, struct selection *selection)
{
	const struct container *own = confinement->caller->container;
	bool is_named = false;
	size_t kept = 0;

	/* Nothing is watched: the container is there, and ends with the client. */
	selection->wait = false;
	/* A container that the host's runtime has put below this one is a neighbour. */
	selection->wants_parts = false;
	/* By its own name alone, or the outcome would tell whether a neighbour has some name. */
	name_lists_split(selection, own, 1);
	array_for_each(selector, &selection->selectors) {
		if (!names_containers(selector))
			continue;
		if (selector->kind == SELECT_CONTAINER &&
		    strncasecmp(own->id, selector->text, strlen(selector->text)) == 0)
			replace(&selector->text, must_copy_string(own->id));
		if (selection_choose(&(struct selection){ .selectors = { selector, 1, 1 } }, own) !=
		    CHOICE_SELECTED)
			return refuse(confinement, "container");
		is_named = true;
	}
	if (selection_choose(selection, own) == CHOICE_EXCLUDED)
		return error_set(confinement->err, -EINVAL,
				 "--exclude leaves nothing of this container");
	array_for_each(selector, &selection->selectors) {
		if (names_containers(selector))
			free(selector->text);
		else
			selection->selectors.items[kept++] = *selector;
	}
	selection->selectors.count = kept;
	if (is_named || !kept)
		*array_add(&selection->selectors) =
			(struct selector){ SELECT_CONTAINER,
					   must_format("%s://%s", own->runtime, own->id) };
	array_for_each(pattern, &selection->excluded)
		free(*pattern);
	array_free(&selection->excluded);
	selection->has_name_pattern = false;
	return 0;
}

static struct boundary boundary_of(const struct caller *caller)
{
	const struct target *home = &caller->home;

	if (!caller->container)
		return (struct boundary){ .has_owner = true,
					  .owner = caller->uid,
					  .capabilities = caller->capabilities };
	return (struct boundary){
		.cgroup_id = target_matches_by_cgroup(home) ? home->cgroup.id : 0,
		.hierarchy = target_matches_by_cgroup(home) ? home->cgroup.mount->hierarchy : 0,
		.pid_namespace =
			target_matches_by_namespace(home) ? home->namespaces[NAMESPACE_PID].ino : 0,
		.has_owner = caller->container->owner != 0,
		.owner = caller->container->owner
	};
}

bool confine_has_choice(const struct selection *selection)
{
	return selection->all || selection->host ||
	       (selection->selectors.count && !selection_has(selection, SELECT_PROGRAM));
}

const char *confine_cgroup_path(const struct caller *caller, const char *path)
{
	if (!caller->container)
		return path;

	const char *rest = target_matches_by_cgroup(&caller->home)
				   ? path_below(path, caller->home.cgroup.path)
				   : NULL;

	return !rest ? "" : *rest ? rest : "/";
}

/* The host's pids and paths are in the names of some targets. */
static void rename_target(const struct confinement *confinement, struct target *target)
{
	const struct caller *caller = confinement->caller;
	const uint64_t *inode = &target->namespaces[target->namespace_kind].ino;
	const pid_t *inhabitant = table_find(&confinement->inhabitants, inode, sizeof(*inode));

	if (target->kind == SELECT_PID)
		replace(&target->id, must_format("%d", caller_pid_of(caller, target->pid)));
	if (target->kind == SELECT_CGROUP && caller->container) {
		const char *path = confine_cgroup_path(caller, target->cgroup.path);

		replace(&target->name, *path ? must_copy_string(path)
					     : must_format("cgroup %" PRIu64, target->cgroup.id));
		replace(&target->id, must_format("%d:%s:%s", target->cgroup.mount->hierarchy,
						 target->cgroup.mount->controllers, target->name));
	}
	/* It was described by whichever process was found first, which may be a stranger. */
	if ((target->kind == SELECT_PIDNS || target->kind == SELECT_NAMESPACE) &&
	    confinement->is_own) {
		target->is_everything = false;
		if (inhabitant && !caller_owns(caller, target->pid)) {
			cgroup_close(&target->cgroup);
			target->pid = *inhabitant;
			namespaces_of_process(*inhabitant, target->namespaces);
		}
	}
}

static bool is_home(const struct caller *caller, const struct target *target)
{
	return target->pid == caller->home.pid && target->cgroup.id == caller->home.cgroup.id &&
	       !target_has_ended(&caller->home);
}

static int check_wishes(const struct confinement *confinement, const struct selection *selection)
{
	if (confinement->is_own &&
	    (selection->host || (selection->all && confinement->caller->container)))
		return error_set(confinement->err, -EPERM,
				 "the server's policy does not allow %s: %s",
				 selection->host ? "--host" : "--all", confinement->reach->rule);
	if (selection->wait && selection_has(selection, SELECT_CGROUP))
		return error_set(confinement->err, -ENOTSUP,
				 "the server cannot --wait for a cgroup; trace the one above it");
	return 0;
}

int confine(struct scope *scope, struct selection *selection, const struct caller *caller,
	    const struct policy_value *reach, struct error *err)
{
	cleanup(confinement_release) struct confinement confinement = {
		.caller = caller,
		.reach = reach,
		.err = err,
		.is_own = reach->number != REACH_HOST || !confine_has_choice(selection)
	};
	bool is_tenant = confinement.is_own && caller->container;
	int result = check_wishes(&confinement, selection)
			     ?: cgroup_layout_read(&confinement.layout, err);

	array_for_each(selector, &selection->selectors)
		result = result ?: translate(&confinement, selector);
	if (is_tenant)
		replace(&selection->under, NULL);
	if (!result && selection->under)
		result = translate_cgroup(&confinement, &selection->under, true);
	if (!result && is_tenant)
		result = narrow_to_container(&confinement, selection);
	if (result < 0)
		return result;
	selection->client_pid = caller->pid;
	if (confinement.is_own)
		selection->boundary = boundary_of(caller);

	/* Only a user's own containers are listed in such an error; a tenant's would have all. */
	result = scope_resolve(scope, selection, err);
	array_for_each(target, &scope->targets) {
		if (is_tenant && target->kind == SELECT_CONTAINER && !is_home(caller, target))
			result = -ESRCH;
		rename_target(&confinement, target);
	}
	if (result < 0 && is_tenant)
		return error_set(err, result,
				 "what was to be traced has just ended or changed; try again");
	/* The container is its own boundary, and the second look would cost each of its events. */
	if (is_tenant && selection->selectors.count == 1 &&
	    selection_has(selection, SELECT_CONTAINER))
		selection->boundary.cgroup_id = selection->boundary.pid_namespace = 0;
	return result;
}
