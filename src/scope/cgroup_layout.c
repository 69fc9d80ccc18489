#include "scope/cgroup_layout.h"

#include <glob.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/parse.h"

static bool list_has(const char *list, const char *word, size_t length)
{
	while (list) {
		if (strcspn(list, ",") == length && strncmp(list, word, length) == 0)
			return true;
		list = strchr(list, ',');
		list = list ? list + 1 : NULL;
	}
	return false;
}

bool cgroup_mount_has(const struct cgroup_mount *mount, const char *controller)
{
	return list_has(mount->controllers, controller, strlen(controller));
}

const struct cgroup_mount *cgroup_layout_with(const struct cgroup_layout *layout,
					      const char *controller)
{
	array_for_each(mount, &layout->mounts)
		if (cgroup_mount_has(mount, controller))
			return mount;
	return layout->mounts.count && layout->mounts.items->hierarchy == HIERARCHY_V2
		       ? layout->mounts.items
		       : NULL;
}

/* mountinfo writes blanks and backslashes as \ooo. */
static char *copy_unescaped(const char *field)
{
	char *copy = must_copy_string(field), *to = copy;

	while (*field) {
		unsigned int byte;

		if (*field == '\\' && strspn(field + 1, "01234567") >= 3 &&
		    sscanf(field + 1, "%3o", &byte) == 1) {
			*to++ = byte;
			field += 4;
		} else {
			*to++ = *field++;
		}
	}
	*to = '\0';
	return copy;
}

/* Only /proc/PID/cgroup has a v1 hierarchy's number; the mount has its controllers. */
static bool identify_v1(struct cgroup_mount *mount, const char *options, const char *memberships)
{
	cleanup_free char *copy = must_copy_string(memberships);

	for (char *rest = copy, *line; (line = next_line(&rest));) {
		const char *number = strsep(&line, ":"), *controllers = strsep(&line, ":");

		if (line && *controllers &&
		    list_has(options, controllers, strcspn(controllers, ","))) {
			mount->hierarchy = strtol(number, NULL, 10);
			mount->controllers = must_copy_string(controllers);
			return true;
		}
	}
	return false;
}

static int preference(const struct cgroup_mount *mount)
{
	/* First those that runtimes give every container a cgroup of its own in. */
	static const char *const preferred[] = { "perf_event", "pids", "cpuacct", "cpu", "memory" };

	if (mount->hierarchy == HIERARCHY_V2)
		return -1;
	for (size_t i = 0; i < COUNT_OF(preferred); i++)
		if (cgroup_mount_has(mount, preferred[i]))
			return i;
	return COUNT_OF(preferred) + !!after_prefix(mount->controllers, "name=");
}

static int compare_mounts(const void *left, const void *right)
{
	const struct cgroup_mount *a = left, *b = right;

	return preference(a) - preference(b) ?: b->mount_id - a->mount_id;
}

void cgroup_layout_parse(struct cgroup_layout *layout, char *mountinfo, const char *memberships)
{
	for (char *line; (line = next_line(&mountinfo));) {
		char *filesystem = strstr(line, " - cgroup"), *fields[5];

		if (!filesystem)
			continue;
		filesystem += strlen(" - ");
		for (size_t i = 0; i < COUNT_OF(fields); i++)
			fields[i] = strsep(&line, " ");
		if (!line)
			continue;

		struct cgroup_mount mount = { .mount_id = strtol(fields[0], NULL, 10) };

		if (after_prefix(filesystem, "cgroup2 "))
			mount.controllers = must_copy_string("");
		else if (!after_prefix(filesystem, "cgroup ") ||
			 !identify_v1(&mount, strrchr(filesystem, ' ') + 1, memberships))
			continue;
		mount.root = copy_unescaped(fields[3]);
		mount.directory = copy_unescaped(fields[4]);
		*array_add(&layout->mounts) = mount;
	}
	array_sort(&layout->mounts, compare_mounts);
}

/* The kernel spells a cgroup outside the reader's namespace with "/..". */
static char *resolve(const char *namespace_root, const char *path)
{
	size_t length = namespace_root ? strlen(namespace_root) : 0;

	for (const char *rest;
	     length && (rest = after_prefix(path, "/..")) && (!*rest || *rest == '/'); path = rest)
		length = (const char *)memrchr(namespace_root, '/', length) - namespace_root;
	if (!length)
		return must_copy_string(*path ? path : "/");
	return must_format("%.*s%s", (int)length, namespace_root,
			   strcmp(path, "/") == 0 ? "" : path);
}

static bool lists_this_process(const char *path)
{
	cleanup_free char *pids = file_read("%s", path);

	for (char *rest = pids, *line; (line = next_line(&rest));)
		if (strtol(line, NULL, 10) == getpid())
			return true;
	return false;
}

/* A pod with the host's /sys/fs/cgroup is told only how many levels down it is. */
static char *find_namespace_root(const struct cgroup_mount *mount, const char *memberships)
{
	cleanup_free char *own = cgroup_membership(memberships, mount);
	cleanup_free char *levels = must_copy_string(mount->root);
	cleanup(globfree) glob_t candidates = {};

	for (char *up = levels; *up; up += strlen("/..")) {
		if (!own || !after_prefix(up, "/.."))
			return NULL;
		up[1] = '?';
		up[2] = '*';
	}

	cleanup_free char *end = must_format("%s/cgroup.procs", strcmp(own, "/") == 0 ? "" : own);
	cleanup_free char *pattern = must_format("%s%s%s", mount->directory, levels, end);

	glob(pattern, GLOB_NOSORT, NULL, &candidates);
	for (size_t i = 0; i < candidates.gl_pathc; i++) {
		const char *below = candidates.gl_pathv[i] + strlen(mount->directory);

		if (lists_this_process(candidates.gl_pathv[i]))
			return must(strndup(below, strlen(below) - strlen(end)));
	}
	return NULL;
}

/* From then on, paths in that hierarchy are spelled from the top of that mount. */
static void look_above_namespace(struct cgroup_layout *layout, const struct cgroup_mount *above,
				 const char *memberships)
{
	cleanup_free char *found = find_namespace_root(above, memberships);

	array_for_each(mount, &layout->mounts) {
		if (found && mount->hierarchy == above->hierarchy) {
			cleanup_free char *relative = mount->root;

			mount->root = resolve(found, relative);
			mount->namespace_root = must_copy_string(found);
		}
	}
}

int cgroup_layout_read(struct cgroup_layout *layout, struct error *err)
{
	cleanup_free char *mountinfo = file_read("/proc/self/mountinfo");
	cleanup_free char *memberships = mountinfo ? file_read("/proc/self/cgroup") : NULL;

	if (!memberships)
		return error_from_errno(err, "cannot read the cgroup layout in /proc/self");
	cgroup_layout_parse(layout, mountinfo, memberships);
	array_for_each(mount, &layout->mounts)
		if (after_prefix(mount->root, "/..") && !mount->namespace_root)
			look_above_namespace(layout, mount, memberships);
	return 0;
}

void cgroup_layout_release(struct cgroup_layout *layout)
{
	array_for_each(mount, &layout->mounts) {
		free(mount->controllers);
		free(mount->directory);
		free(mount->root);
		free(mount->namespace_root);
	}
	array_free(&layout->mounts);
}

const char *path_below(const char *path, const char *ancestor)
{
	const char *rest = after_prefix(path, strcmp(ancestor, "/") == 0 ? "" : ancestor);

	if (!rest || (*rest && *rest != '/'))
		return NULL;
	return strcmp(rest, "/") == 0 ? "" : rest;
}

char *cgroup_mount_directory(const struct cgroup_mount *mount, const char *path)
{
	const char *rest = path_below(path, mount->root);

	return rest ? must_format("%s%s", mount->directory, rest) : NULL;
}

char *cgroup_membership(const char *memberships, const struct cgroup_mount *mount)
{
	cleanup_free char *copy = must_copy_string(memberships);

	for (char *rest = copy, *line; (line = next_line(&rest));) {
		const char *number = strsep(&line, ":");

		strsep(&line, ":");
		if (line && strtol(number, NULL, 10) == mount->hierarchy)
			return resolve(mount->namespace_root, line);
	}
	return NULL;
}
