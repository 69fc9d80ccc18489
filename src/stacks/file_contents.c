#include "stacks/file_contents.h"

#include "bpf/stack_types.h"
#include "stacks/code_files.h"

/* An inode that is rewritten has another content. */
struct content_key {
	struct backing_inode inode;
	uint64_t size;
	int64_t modified_ns, changed_ns;
};

struct shared_content {
	uint32_t number;
	uint32_t users;
};

static void note_inode(void *inode, const void *found)
{
	memcpy(inode, found, sizeof(struct backing_inode));
}

static int find_inode(struct code_files *files, uint32_t file, struct backing_inode *inode)
{
	const struct loader *loader = files->loader;
	const void *answer = "";
	struct error ignored;
	int size = symbolizer_ask(files->symbolizer, WORK_MAP, file, 0, &answer);

	if (size != sizeof(loader->live->backing_address))
		return size < 0 ? size : -EPROTO;
	memcpy(&loader->live->backing_address, answer, size);
	program_iterate_process(loader->bpf->progs.backing_find_inode,
				symbolizer_worker_pid(files->symbolizer), sizeof(*inode),
				note_inode, inode, &ignored);
	return 0;
}

int file_content_join(struct code_files *files, struct code_file *file)
{
	struct file_content *content = &file->content;
	struct content_key key = { .size = file->stamp.size,
				   .modified_ns = file->stamp.modified_ns,
				   .changed_ns = file->stamp.changed_ns };
	int result = find_inode(files, file->number, &key.inode);

	if (!content->number && key.inode.address) {
		content->shared = table_find_or_add(&files->contents, &key, sizeof(key),
						    sizeof(*content->shared));
		content->shared->users++;
		content->number = content->shared->number = content->shared->number ?: file->number;
	}
	content->number = content->number ?: file->number;
	if (result < 0)
		return result;
	/* Once overlayfs has copied the file up, its descriptor leads to the copy. */
	if (content->shared && memcmp(table_key(content->shared), &key, sizeof(key)) != 0)
		return key.inode.address ? -ESTALE : -EAGAIN;
	return symbolizer_ask(files->symbolizer, WORK_JOIN, file->number, content->number, NULL);
}

bool file_content_has_other_users(const struct file_content *content)
{
	return content->shared && content->shared->users > 1;
}

void file_content_leave(struct code_files *files, struct file_content *content)
{
	if (content->shared && !--content->shared->users)
		table_remove(&files->contents, content->shared);
}
