#include "capture/stacks/code_files.h"

#include <stdio.h>

#include "symbols/stamp.h"

/* The worker was replaced. Opening the file again mends it. */
#define NOT_HELD (-ECHILD)

struct identity_key {
	uint64_t root;
	struct file_identity identity;
};

static struct code_file *find(const struct code_files *files, uint32_t number)
{
	return table_find(&files->by_number, &number, sizeof(number));
}

static uint32_t *last_with_identity(struct code_files *files, const struct process *process,
				    const struct mapping *mapping)
{
	struct identity_key key = { process->root, mapping->range.identity };

	/* A 32-bit process has a vDSO of its own. */
	if (mapping->kind == MAPPING_VDSO)
		key = (struct identity_key){ .identity.generation =
						     mapping->range.end <= UINT32_MAX };
	return table_find_or_add(&files->by_identity, &key, sizeof(key), sizeof(uint32_t));
}

static bool is_worker_lost(int result)
{
	return result == -ETIMEDOUT || result == -EPIPE;
}

static bool is_unparsable(const struct code_file *file)
{
	return file->stamp.ino && (is_worker_lost(file->failure) || file->failure == -ENOEXEC);
}

int code_files_ask(struct code_files *files, struct code_file *file, enum work_kind kind,
		   uint64_t offset, const void **answer)
{
	if (file->failure)
		return file->failure;

	int result = symbolizer_ask(files->symbolizer, kind, file->number, offset, answer);

	if (is_worker_lost(result) || result == -ENOENT)
		table_for_each(struct code_file, held, &files->by_number)
			held->failure = held->failure ?: NOT_HELD;
	if (is_worker_lost(result) || result == -ESTALE || result == -ENOEXEC)
		file->failure = result;
	return result;
}

static int open_mapping(struct code_files *files, const struct process *process,
			const struct mapping *mapping, uint32_t number, struct file_stamp *stamp)
{
	struct open_request request = {
		.kind = mapping->kind == MAPPING_VDSO ? OPEN_VDSO : OPEN_MAPPED_FILE,
		.file = number,
		.tid = process->tid,
		.range = mapping->range,
	};
	const struct root *root = roots_find(files->roots, process->root);
	const uint64_t device[] = { process->root, mapping->range.identity.dev };

	if (mapping->kind == MAPPING_VDSO && mapping->range.end <= UINT32_MAX)
		return -ENOEXEC;
	if (table_find(&files->stuck_devices, device, sizeof(device)))
		return -ETIMEDOUT;
	snprintf(request.path, sizeof(request.path), "%s", mapping->path);

	int result = symbolizer_open(files->symbolizer, &request, root ? root->fd : -1, stamp);

	if (result == -ETIMEDOUT)
		table_add(&files->stuck_devices, device, sizeof(device), 0);
	return result;
}

/* Whether a new mapping with this file's identity is sure to have its content. */
static bool is_current(struct code_files *files, struct code_file *file,
		       const struct mapping *mapping)
{
	return (mapping->kind == MAPPING_VDSO ||
		file->stamp.changed_ns <= mapping->range.not_before_ns) &&
	       code_files_ask(files, file, WORK_CHECK, 0, NULL) == 0;
}

static struct code_file *bind(struct code_files *files, const struct process *process,
			      const struct mapping *mapping)
{
	uint32_t *last = last_with_identity(files, process, mapping);
	struct code_file *known = find(files, *last);

	if (known && is_current(files, known, mapping))
		return known;

	uint32_t number = ++files->last_number;
	struct file_stamp stamp = {};
	int failure = open_mapping(files, process, mapping, number, &stamp);

	if (known && failure && known->failure == failure)
		return known;
	if (known && !failure && (!known->failure || is_unparsable(known)) &&
	    stamp_is_same_content(&known->stamp, &stamp)) {
		symbolizer_ask(files->symbolizer, WORK_DROP, number, 0, NULL);
		return known;
	}

	struct code_file *file =
		table_add(&files->by_number, &number, sizeof(number), sizeof(*file));

	*file = (struct code_file){ .number = number,
				    .path = must_copy_string(mapping->path),
				    .stamp = stamp,
				    .failure = failure };
	if (!failure || !known || known->failure)
		*last = number;
	return file;
}

struct code_file *code_files_get(struct code_files *files, const struct process *process,
				 struct mapping *mapping, uint64_t time_ns)
{
	struct code_file *file = find(files, mapping->file);

	/* A file that went stale while held may only have been renamed. */
	if (!file || file->failure == NOT_HELD || (file->failure == -ESTALE && file->stamp.ino))
		file = bind(files, process, mapping);
	mapping->file = file->number;
	file->used_ns = time_ns;
	return file;
}

void code_files_hold_all(struct code_files *files, struct process *process, uint64_t time_ns)
{
	process->has_unopened_files = false;
	array_for_each(mapping, &process->space.mappings) {
		if (mapping->kind != MAPPING_FILE || mapping->file)
			continue;

		/* Whether one that is held is still current can wait until it is needed. */
		struct code_file *held = find(files, *last_with_identity(files, process, mapping));

		if (held && !held->failure)
			held->used_ns = time_ns;
		else
			code_files_get(files, process, mapping, time_ns);
	}
}

void code_files_mark(struct code_files *files, const struct process *process, uint64_t time_ns)
{
	array_for_each(mapping, &process->space.mappings) {
		if (mapping->kind == MAPPING_ANONYMOUS)
			continue;

		struct code_file *file =
			find(files, mapping->file ?: *last_with_identity(files, process, mapping));

		if (file)
			file->used_ns = time_ns;
	}
}

void code_files_sweep(struct code_files *files, uint64_t time_ns)
{
	table_for_each(struct code_file, file, &files->by_number) {
		if (file->used_ns >= time_ns)
			continue;
		files->on_forget(files->context, file);
		if (file->stamp.ino && time_ns != UINT64_MAX)
			symbolizer_ask(files->symbolizer, WORK_DROP, file->number, 0, NULL);
		table_clear(&file->frames);
		free(file->path);
		table_remove(&files->by_number, file);
	}
	table_for_each(uint32_t, number, &files->by_identity)
		if (!find(files, *number))
			table_remove(&files->by_identity, number);
	table_for_each(char, stuck, &files->stuck_devices)
		if (!roots_find(files->roots, *(const uint64_t *)table_key(stuck)))
			table_remove(&files->stuck_devices, stuck);
}
