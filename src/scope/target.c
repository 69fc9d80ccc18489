#include "scope/target.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/proc.h"
#include "scope/namespaces.h"

struct target target_new(enum selector_kind kind)
{
	return (struct target){ .kind = kind,
				.choice = CHOICE_SELECTED,
				.cgroup = NO_CGROUP,
				.namespace_fd = -1,
				.init_pidfd = -1 };
}

void target_release(struct target *target)
{
	free(target->id);
	free(target->name);
	free(target->image);
	free(target->pod);
	cgroup_close(&target->cgroup);
	close_at(&target->namespace_fd);
	close_at(&target->init_pidfd);
	*target = target_new(target->kind);
}

void targets_release(target_list *targets)
{
	array_for_each(target, targets)
		target_release(target);
	array_free(targets);
}

static void describe_surroundings(struct target *target, const struct cgroup_layout *layout,
				  pid_t pid)
{
	struct namespace_id matched = target->namespaces[target->namespace_kind];

	if (!pid)
		return;
	namespaces_of_process(pid, target->namespaces);
	if (matched.ino)
		target->namespaces[target->namespace_kind] = matched;
	if (!target->cgroup.mount)
		cgroup_open_of_process(&target->cgroup, layout, pid);
}

/* One that is gone already has ended, which is no error. */
static int watch_init(struct target *target, struct error *err)
{
	target->init_pidfd = syscall(SYS_pidfd_open, target->pid, 0);
	if (target->init_pidfd < 0 && errno != ESRCH && errno != EINVAL)
		return error_from_errno(err, "cannot follow the first process of %s", target->name);
	return 0;
}

int target_from_container(struct target *target, const struct containers *containers,
			  const struct container *container, const struct cgroup_layout *layout,
			  const struct cgroup_mount *preferred, struct error *err)
{
	target->id = must_copy_string(container->id);
	target->name = must_copy_string(container->name);
	target->runtime = container->runtime;
	target->image = container->image ? must_copy_string(container->image) : NULL;
	target->pod = container->pod ? must_copy_string(container->pod) : NULL;
	target->pid = container->pid;

	struct error cause = {};
	int result = container_open_cgroup(containers, container, layout, preferred,
					   &target->cgroup, &cause);

	if (result == -ENOTUNIQ) {
		result = container_open_pidns(containers, container, &cause);
		target->namespace_fd = result < 0 ? -1 : result;
		target->namespaces[NAMESPACE_PID] = namespace_of_fd(target->namespace_fd);
	}
	if (result < 0)
		return error_set(err, result, "%s", cause.message);
	describe_surroundings(target, layout, target->pid);
	return watch_init(target, err);
}

int target_from_cgroup(struct target *target, const struct cgroup_layout *layout, const char *text,
		       struct error *err)
{
	int result = cgroup_open(&target->cgroup, layout, text, err);

	if (result < 0)
		return result;

	const struct cgroup_mount *mount = target->cgroup.mount;

	target->id =
		must_format("%d:%s:%s", mount->hierarchy, mount->controllers, target->cgroup.path);
	target->name = must_copy_string(target->cgroup.path);
	target->pid = cgroup_any_process(&target->cgroup);
	target->is_everything = cgroup_is_root(&target->cgroup);
	describe_surroundings(target, layout, target->pid);
	return 0;
}

int target_from_namespace(struct target *target, const struct cgroup_layout *layout,
			  const char *text, struct error *err)
{
	struct opened_namespace opened;
	struct namespace_id own[NAMESPACE_COUNT];
	int result = namespace_open(&opened, text, target->kind == SELECT_PIDNS, err);

	if (result < 0)
		return result;
	namespaces_of_process(getpid(), own);
	target->kind = opened.kind == NAMESPACE_PID ? SELECT_PIDNS : SELECT_NAMESPACE;
	target->namespace_fd = opened.fd;
	target->namespace_kind = opened.kind;
	target->namespaces[opened.kind] = namespace_of_fd(opened.fd);
	target->pid = opened.inhabitant;
	target->id = must_format("%s:[%" PRIu64 "]", namespace_names[opened.kind],
				 target->namespaces[opened.kind].ino);
	target->name = must_copy_string(target->id);
	target->is_everything = opened.kind == NAMESPACE_PID &&
				target->namespaces[NAMESPACE_PID].ino == own[NAMESPACE_PID].ino;
	describe_surroundings(target, layout, target->pid);
	return opened.kind == NAMESPACE_PID && target->pid ? watch_init(target, err) : 0;
}

int target_from_pid(struct target *target, const struct cgroup_layout *layout, const char *text,
		    struct error *err)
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
	describe_surroundings(target, layout, pid);
	return 0;
}

void target_from_program(struct target *target, const struct cgroup_layout *layout,
			 const char *path, pid_t parent)
{
	target->id = must_copy_string(path);
	target->name = must_copy_string(basename(path));
	target->parent = parent;
	describe_surroundings(target, layout, parent);
}

bool target_has_ended(const struct target *target)
{
	if (target->kind == SELECT_CGROUP)
		return cgroup_is_removed(&target->cgroup);
	if (target->init_pidfd < 0)
		return target->kind == SELECT_CONTAINER;
	return poll(&(struct pollfd){ .fd = target->init_pidfd, .events = POLLIN }, 1, 0) > 0;
}

char *target_path_in(const struct target *target, const struct cgroup_mount *mount)
{
	bool by_cgroup = target_matches_by_cgroup(target);

	if (!mount || target->kind == SELECT_HOST)
		return NULL;
	if (by_cgroup && target->cgroup.mount->hierarchy == mount->hierarchy)
		return must_copy_string(target->cgroup.path);

	pid_t pid = target->kind == SELECT_CGROUP    ? cgroup_any_process(&target->cgroup)
		    : target->kind == SELECT_PROGRAM ? target->parent
						     : target->pid;
	cleanup_free char *memberships = pid ? file_read("/proc/%d/cgroup", pid) : NULL;

	if (memberships)
		return cgroup_membership(memberships, mount);
	/* Runtimes use the same path in each hierarchy. */
	return target->cgroup.path ? must_copy_string(target->cgroup.path) : NULL;
}
