#include "symbols/stamp.h"

#include <errno.h>
#include <sys/stat.h>

static int64_t to_ns(struct timespec time)
{
	return (uint64_t)time.tv_sec * NS_PER_SECOND + time.tv_nsec;
}

int stamp_read(int fd, struct file_stamp *stamp)
{
	struct stat status;

	if (fstat(fd, &status) < 0)
		return -errno;
	*stamp = (struct file_stamp){
		status.st_dev,	 status.st_ino,		status.st_size,
		status.st_nlink, to_ns(status.st_mtim), to_ns(status.st_ctim)
	};
	return 0;
}

bool stamp_is_same_content(const struct file_stamp *before, const struct file_stamp *after)
{
	/* A writer can put the modification time back, but not ctime. Deleting moves ctime too. */
	return before->dev == after->dev && before->ino == after->ino &&
	       before->size == after->size && before->modified_ns == after->modified_ns &&
	       (before->changed_ns == after->changed_ns || before->links != after->links);
}
