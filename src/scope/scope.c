#include "scope/scope.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/proc.h"
#include "bpf/events.h"
#include "scope/containers.h"
#include "scope/namespaces.h"

static void target_release(struct target *target)
{
	free(target->id);
	free(target->name);
	free(target->image);
	cgroup_close(&target->cgroup);
	close_at(&target->pidns_fd);
	close_at(&target->init_pidfd);
}

static int watch_init(struct target *target, struct error *err)
{
	target->init_pidfd = syscall(SYS_pidfd_open, target->pid, 0);
	if (target->init_pidfd < 0)
		return error_from_errno(err, "cannot follow the first process of %s", target->name);
	return 0;
}

static int resolve_container(struct scope *scope, struct target *target,
			     const struct containers *containers, const char *text,
			     struct error *err)
{
	const struct container *container = containers_find(containers, text, err);

	if (!container)
		return -ENOENT;
	target->id = must_copy_string(container->id);
	target->name = must_copy_string(container->name);
	target->runtime = container->runtime;
	target->image = container->image ? must_copy_string(container->image) : NULL;
	target->pid = container->pid;
	return container_open_cgroup(containers, container, &scope->layout, NULL, &target->cgroup,
				     err)
		       ?: watch_init(target, err);
}

static int resolve_cgroup(struct scope *scope, struct target *target, const char *text,
			  struct error *err)
{
	int result = cgroup_open(&target->cgroup, &scope->layout, text, err);

	if (result < 0)
		return result;

	const struct cgroup_mount *mount = target->cgroup.mount;

	target->id =
		must_format("%d:%s:%s", mount->hierarchy, mount->controllers, target->cgroup.path);
	target->name = must_copy_string(target->cgroup.path);
	target->pid = cgroup_any_process(&target->cgroup);
	target->is_everything = cgroup_is_root(&target->cgroup);
	return 0;
}

static int resolve_pidns(struct target *target, const char *text, struct error *err)
{
	struct namespace_id *id = &target->namespaces[NAMESPACE_PID], own[NAMESPACE_COUNT];

	target->pidns_fd = pidns_open(text, id, &target->pid, err);
	if (target->pidns_fd < 0)
		return target->pidns_fd;
	namespaces_of_process(getpid(), own);
	target->id = must_format("pid:[%" PRIu64 "]", id->ino);
	target->name = must_copy_string(target->id);
	target->is_everything = id->ino == own[NAMESPACE_PID].ino;
	return target->pid ? watch_init(target, err) : 0;
}

static int resolve_pid(struct target *target, const char *text, struct error *err)
{
	pid_t pid = strtol(text, NULL, 10);
	long process = proc_status_number(pid, "Tgid");
	struct proc_stat stat;

	if (!proc_read_stat(pid, &stat) || stat.is_dead)
		return error_set(
			err, -ESRCH,
			"no process has pid %d; give the pid that `ps` shows here, not the one inside a container",
			pid);
	if (stat.is_kernel_thread)
		return error_set(err, -EINVAL, "pid %d is a kernel thread; give a program's pid",
				 pid);
	if (process != pid)
		return error_set(err, -EINVAL, "%d is a thread of process %ld; use --pid %ld", pid,
				 process, process);
	target->id = must_format("%d", pid);
	target->name = must_copy_string(stat.comm);
	target->pid = pid;
	return 0;
}

static int resolve(struct scope *scope, struct target *target, const struct containers *containers,
		   const char *text, struct error *err)
{
	switch (target->kind) {
	case SELECT_CONTAINER:
		return resolve_container(scope, target, containers, text, err);
	case SELECT_CGROUP:
		return resolve_cgroup(scope, target, text, err);
	case SELECT_PIDNS:
		return resolve_pidns(target, text, err);
	case SELECT_PID:
		return resolve_pid(target, text, err);
	case SELECT_PROGRAM:
		target->id = must_copy_string(text);
		target->name = must_copy_string(basename(text));
	}
	return 0;
}

static void describe_surroundings(struct scope *scope, struct target *target)
{
	/* A program starts where the tracer is. */
	pid_t pid = target->kind == SELECT_PROGRAM ? getpid() : target->pid;
	struct namespace_id pidns = target->namespaces[NAMESPACE_PID];

	if (!pid)
		return;
	namespaces_of_process(pid, target->namespaces);
	if (target->kind == SELECT_PIDNS)
		target->namespaces[NAMESPACE_PID] = pidns;
	if (!target_matches_by_cgroup(target))
		cgroup_open_of_process(&target->cgroup, &scope->layout, pid);
}

static bool match_alike(const struct target *a, const struct target *b)
{
	if (target_matches_by_cgroup(a) && target_matches_by_cgroup(b))
		return a->cgroup.mount->hierarchy == b->cgroup.mount->hierarchy &&
		       a->cgroup.id == b->cgroup.id;
	return a->kind == b->kind && strcmp(a->id, b->id) == 0;
}

/* Takes over `target`. What was named twice is one target, with the container's name. */
static int add_once(struct scope *scope, struct target *target, struct error *err)
{
	array_for_each(earlier, &scope->targets) {
		if (!match_alike(earlier, target))
			continue;

		int result = 0;

		if (earlier->runtime && target->runtime && strcmp(earlier->id, target->id) != 0)
			result = error_set(
				err, -EINVAL,
				"containers %s and %s share cgroup %s, so they cannot be told apart; use --pidns",
				earlier->name, target->name, target->cgroup.path);
		target_release(target->runtime ? earlier : target);
		if (target->runtime)
			*earlier = *target;
		return result;
	}
	*array_add(&scope->targets) = *target;
	return 0;
}

int scope_resolve(struct scope *scope, const struct selector *selectors, size_t count,
		  struct error *err)
{
	cleanup(containers_release) struct containers containers = {};
	bool discovered = false;

	if (count > MAX_TARGETS)
		return error_set(err, -E2BIG, "%zu targets are more than the limit of %d", count,
				 MAX_TARGETS);
	cgroup_layout_read(&scope->layout);
	for (const struct selector *selector = selectors; selector < selectors + count;
	     selector++) {
		struct target target = { .kind = selector->kind,
					 .cgroup = NO_CGROUP,
					 .pidns_fd = -1,
					 .init_pidfd = -1 };

		if (selector->kind == SELECT_CONTAINER && !discovered) {
			containers_discover(&containers);
			discovered = true;
		}

		int result = resolve(scope, &target, &containers, selector->text, err);

		if (result < 0) {
			target_release(&target);
			return result;
		}
		describe_surroundings(scope, &target);
		result = add_once(scope, &target, err);
		if (result < 0)
			return result;
	}
	return 0;
}

void scope_release(struct scope *scope)
{
	array_for_each(target, &scope->targets)
		target_release(target);
	array_free(&scope->targets);
	cgroup_layout_release(&scope->layout);
}

bool target_has_ended(const struct target *target)
{
	if (target->kind == SELECT_CGROUP)
		return cgroup_is_removed(&target->cgroup);
	return poll(&(struct pollfd){ .fd = target->init_pidfd, .events = POLLIN }, 1, 0) > 0;
}

bool target_is_frozen(const struct scope *scope, const struct target *target)
{
	if (target_matches_by_cgroup(target) && cgroup_is_frozen(&target->cgroup))
		return true;

	/* On hybrid cgroups the freezer is in another hierarchy. */
	pid_t pid =
		target->kind == SELECT_CGROUP ? cgroup_any_process(&target->cgroup) : target->pid;

	return pid && cgroup_process_is_frozen(&scope->layout, pid);
}
