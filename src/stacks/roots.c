#include "stacks/roots.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file.h"
#include "base/root.h"

/* Neither number is used again while the root is held. */
struct place {
	uint64_t mount_id;
	uint64_t ino;
};

struct root *roots_find(const struct roots *roots, uint32_t number)
{
	struct root **root = table_find(&roots->by_number, &number, sizeof(number));

	return root ? *root : NULL;
}

static struct root *open_root(struct roots *roots, uint32_t tid)
{
	cleanup_fd int fd = file_open(O_PATH | O_DIRECTORY, "/proc/%u/root", tid);
	struct statx status;

	/* DONT_SYNC: the file system is not asked, so this cannot block. */
	if (fd < 0 ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_INO | STATX_MNT_ID, &status) <
		    0 ||
	    (roots->hides_host && root_is_of_host(&status)))
		return NULL;

	struct place place = { status.stx_mnt_id, status.stx_ino };
	struct root *root =
		table_find_or_add(&roots->by_place, &place, sizeof(place), sizeof(*root));

	if (root->number)
		return root;
	root->number = ++roots->last_number;
	root->fd = take_fd(&fd);
	root->mount_namespace_fd = file_open(O_RDONLY, "/proc/%u/ns/mnt", tid);
	*(struct root **)table_add(&roots->by_number, &root->number, sizeof(root->number),
				   sizeof(root)) = root;
	return root;
}

void roots_assign(struct roots *roots, struct process *process, uint64_t time_ns)
{
	uint32_t *last = table_find_or_add(&roots->last_of_target, &process->target,
					   sizeof(process->target), sizeof(*last));
	struct root *root = roots_find(roots, process->root);

	if (!root) {
		root = open_root(roots, process->tid);
		process->is_root_guessed = !root;
		root = root ?: roots_find(roots, *last);
	}
	process->root = root ? root->number : 0;
	if (root) {
		root->used_ns = time_ns;
		root->target = process->target;
		*last = root->number;
	}
}

void roots_sweep(struct roots *roots, uint64_t time_ns)
{
	table_for_each(struct root, root, &roots->by_place) {
		if (root->used_ns >= time_ns)
			continue;
		close_at(&root->fd);
		close_at(&root->mount_namespace_fd);
		table_remove(&roots->by_number,
			     table_find(&roots->by_number, &root->number, sizeof(root->number)));
		table_remove(&roots->by_place, root);
	}
	table_for_each(uint32_t, last, &roots->last_of_target)
		if (!roots_find(roots, *last))
			table_remove(&roots->last_of_target, last);
}
