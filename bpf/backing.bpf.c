/*
 * Which inode is behind an address of a process. Overlayfs gives each mount its own device and
 * inode numbers, and FUSE any that it likes; only a mapping leads to the file that has the bytes.
 */
#include "bpf/ring.h"
#include "bpf/stack_types.h"

static long describe(struct task_struct *task, struct vm_area_struct *area,
		     struct backing_inode *found)
{
	struct inode *inode = BPF_CORE_READ(area, vm_file, f_inode);

	*found = (struct backing_inode){ (__u64)inode, BPF_CORE_READ(inode, i_sb, s_dev),
					 BPF_CORE_READ(inode, i_ino) };
	return 0;
}

SEC("iter/task")
int backing_find_inode(struct bpf_iter__task *context)
{
	struct task_struct *task = context->task;
	struct backing_inode found = {};

	if (task && bpf_find_vma(task, live.backing_address, describe, &found, 0) == 0)
		bpf_seq_write(context->meta->seq, &found, sizeof(found));
	return 0;
}
