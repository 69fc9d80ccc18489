#include <errno.h>
#include <fcntl.h>

#include "base/file.h"
#include "base/proc.h"
#include "scope/runtimes/runtimes.h"

void runtime_visit_state(struct containers *containers, const char *root, const char *pattern,
			 void (*visit)(struct containers *, json_t *state, const char *path))
{
	cleanup_free char *whole_pattern = must_format("%s/%s", root, pattern);
	cleanup(globfree) glob_t found = {};

	if (faccessat(AT_FDCWD, root, R_OK | X_OK, AT_EACCESS) < 0 && errno == EACCES)
		error_from_errno(&containers->trouble, "cannot read %s", root);
	if (glob(whole_pattern, 0, NULL, &found) != 0)
		return;
	for (size_t i = 0; i < found.gl_pathc; i++) {
		json_error_t failure;
		/* Go writes 64-bit limits that do not fit jansson's integers. */
		cleanup_json json_t *state = json_load_file(
			found.gl_pathv[i], JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &failure);

		if (state)
			visit(containers, state, found.gl_pathv[i]);
		else
			error_format(&containers->trouble, "cannot read %s: %s", found.gl_pathv[i],
				     failure.text);
	}
}

pid_t runtime_confirm_pid(json_int_t pid, const char *id)
{
	cleanup_free char *memberships = file_read("/proc/%d/cgroup", (pid_t)pid);
	struct proc_stat stat;

	return memberships && strstr(memberships, id) && proc_read_stat(pid, &stat) && !stat.is_dead
		       ? pid
		       : 0;
}
