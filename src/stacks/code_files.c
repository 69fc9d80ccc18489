#include "stacks/code_files.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/parse.h"
#include "symbols/stamp.h"

/* The worker was replaced. Opening the file again mends it. */
#define NOT_HELD (-ECHILD)
/* See WORK_TAKE. */
#define NOT_PARSED (-ENXIO)

struct identity_key {
	uint64_t root;
	struct file_identity identity;
};

struct code_file *code_files_find(const struct code_files *files, uint32_t number)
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

static int note_result(struct code_files *files, struct code_file *file, int result)
{
	if (is_worker_lost(result) || result == -ENOENT)
		table_for_each(struct code_file, held, &files->by_number)
			held->failure = held->failure ?: NOT_HELD;
	if (is_worker_lost(result) || result == -ESTALE || result == -ENOEXEC)
		file->failure = result;
	return result;
}

int code_files_ask(struct code_files *files, struct code_file *file, enum work_kind kind,
		   uint64_t offset, const void **answer)
{
	if (file->failure)
		return file->failure;

	int result = symbolizer_ask(files->symbolizer, kind, file->number, offset, answer);

	if (result == NOT_PARSED)
		result = file_content_join(files, file)
				 ?: symbolizer_ask(files->symbolizer, kind, file->number, offset,
						   answer);
	return note_result(files, file, result);
}

int code_files_ask_each(struct code_files *files, struct code_file *file,
			const struct questions *questions)
{
	if (file->failure)
		return file->failure;

	int result = symbolizer_ask_each(files->symbolizer, file->number, questions);

	if (result == NOT_PARSED)
		result = file_content_join(files, file)
				 ?: symbolizer_ask_each(files->symbolizer, file->number, questions);
	return note_result(files, file, result);
}

uint32_t code_files_content(struct code_files *files, struct code_file *file)
{
	if (!file->content.number && !file->failure && !file->mapped_by.is_vdso)
		note_result(files, file, file_content_join(files, file));
	return file->content.number = file->content.number ?: file->number;
}

static int blame_debug(struct code_files *files, struct code_file *file, int result)
{
	if (is_worker_lost(result)) {
		table_find_or_add(&files->harmful_debug, &file->stamp, sizeof(file->stamp), 0);
		file->failure = NOT_HELD;
	}
	return result;
}

int code_files_ask_debug(struct code_files *files, struct code_file *file,
			 const struct questions *questions)
{
	return file->failure
		       ? NOT_HELD
		       : blame_debug(files, file, code_files_ask_each(files, file, questions));
}

void code_files_adopt_alt(struct code_files *files, struct code_file *file, struct code_file *alt)
{
	if (!alt || alt == file)
		return;
	if (!file->failure)
		blame_debug(files, file,
			    code_files_ask(files, file, WORK_ADOPT_ALT, alt->number, NULL));
	/* The worker no longer has it under its own number. */
	alt->failure = -ENOENT;
}

bool code_files_address(struct code_files *files, struct code_file *file, uint64_t offset,
			uint64_t *address)
{
	struct code_segment *segment = &file->last_segment;
	const void *answer = "";

	if (offset - segment->offset >= segment->size) {
		if (code_files_ask(files, file, WORK_SEGMENT, offset, &answer) != sizeof(*segment))
			return false;
		memcpy(segment, answer, sizeof(*segment));
	}
	*address = segment->address + (offset - segment->offset);
	return true;
}

const struct description *code_files_describe(struct code_files *files, struct code_file *file)
{
	const void *answer = "";

	if (file->description)
		return file->description;
	file->description = must_new(struct description);
	if (code_files_ask(files, file, WORK_DESCRIBE, 0, &answer) == sizeof(struct description))
		memcpy(file->description, answer, sizeof(struct description));
	description_sanitize(file->description);
	return file->description;
}

const char *code_files_explain(int failure)
{
	switch (failure) {
	case -ESTALE:
		return "it was changed or replaced after the program mapped it";
	case -ENOENT:
		return "it was gone before it could be opened";
	case -EBADFD:
		return "it is no longer a regular file";
	case -ENOEXEC:
		return "it is not an ELF file that can be read";
	case -ETIMEDOUT:
		return "reading it took too long";
	case NOT_HELD:
	case -EPIPE:
		return "the process that reads it died";
	default:
		return strerror(-failure);
	}
}

static int hand_over(struct code_files *files, uint32_t root_number, uint64_t dev,
		     const struct open_request *request, struct file_stamp *stamp)
{
	const struct root *root = roots_find(files->roots, root_number);
	const uint64_t device[] = { root_number, dev };

	if (table_find(&files->stuck_devices, device, sizeof(device)))
		return -ETIMEDOUT;

	int result = symbolizer_hand_over(files->symbolizer, request, root ? root->fd : -1, stamp);

	if (result == -ETIMEDOUT)
		table_add(&files->stuck_devices, device, sizeof(device), 0);
	return result;
}

int code_files_hand_over(struct code_files *files, uint32_t root,
			 const struct open_request *request, struct file_stamp *stamp)
{
	return roots_find(files->roots, root) ? hand_over(files, root, 0, request, stamp) : -ENOENT;
}

static int hold(struct code_files *files, uint32_t root, const struct open_request *request,
		struct file_stamp *stamp)
{
	bool may_be_shared = request->kind != OPEN_VDSO && request->kind != OPEN_ON_HOST;

	return hand_over(files, root, request->range.identity.dev, request, stamp)
		       ?: symbolizer_ask(files->symbolizer, WORK_TAKE, request->file, may_be_shared,
					 NULL);
}

static struct code_file *add(struct code_files *files, struct code_file file, const char *path)
{
	file.path = must_copy_string(path);
	file.has_harmful_debug = table_find(&files->harmful_debug, &file.stamp, sizeof(file.stamp));
	return memcpy(table_add(&files->by_number, &file.number, sizeof(file.number), sizeof(file)),
		      &file, sizeof(file));
}

struct code_file *code_files_open_debug(struct code_files *files, uint32_t root, const char *path)
{
	cleanup_free char *key = must_format("%u %s", root, path);
	uint32_t *last = table_find_or_add(&files->by_path, key, strlen(key), sizeof(*last));
	struct code_file *file = code_files_find(files, *last);

	if (files->reader && root == HOST_ROOT)
		return NULL;
	if (file && code_files_ask(files, file, WORK_CHECK, 0, NULL) == 0)
		return file;

	struct open_request request = { .kind = root == HOST_ROOT ? OPEN_ON_HOST : OPEN_BELOW_ROOT,
					.file = ++files->last_number };
	struct code_file opened = { .number = request.file,
				    .origin = root == HOST_ROOT ? ORIGIN_HOST : ORIGIN_CONTAINER,
				    .root = root };

	if (files->reader) {
		request.kind = OPEN_AS_USER;
		request.credentials = *files->reader;
	}
	if (snprintf(request.path, sizeof(request.path), "%s", path) >= PATH_MAX ||
	    hold(files, root, &request, &opened.stamp) < 0)
		return NULL;
	file = add(files, opened, path);
	*last = file->number;
	if (!file->has_harmful_debug)
		code_files_describe(files, file);
	if (is_worker_lost(file->failure))
		table_find_or_add(&files->harmful_debug, &file->stamp, sizeof(file->stamp), 0);
	if (!file->failure && !file->has_harmful_debug)
		return file;
	code_files_drop(files, file);
	return NULL;
}

static int open_mapping(struct code_files *files, const struct mapped_by *by, const char *path,
			uint32_t number, struct file_stamp *stamp)
{
	struct open_request request = {
		.kind = by->is_vdso ? OPEN_VDSO : OPEN_MAPPED_FILE,
		.file = number,
		.tid = by->tid,
		.range = by->range,
		.must_be_below_root = files->roots->hides_host,
	};

	if (by->is_vdso && by->range.end <= UINT32_MAX)
		return -ENOEXEC;
	snprintf(request.path, sizeof(request.path), "%s", path);
	return hold(files, by->root, &request, stamp);
}

int code_files_ask_late(struct code_files *files, struct code_file *file,
			const struct questions *questions)
{
	struct file_stamp stamp;
	int result = code_files_ask_each(files, file, questions);

	if (file->failure != NOT_HELD ||
	    open_mapping(files, &file->mapped_by, file->path, file->number, &stamp) < 0)
		return file->failure ?: result;
	file->failure = file->mapped_by.is_vdso || stamp_is_same_content(&file->stamp, &stamp)
				? 0
				: -ESTALE;
	result = code_files_ask_each(files, file, questions);
	/* Its debug information went with the old worker, so later samples must start afresh. */
	symbolizer_ask(files->symbolizer, WORK_DROP, file->number, 0, NULL);
	file->failure = file->failure ?: NOT_HELD;
	return result;
}

/*
 * When a file was written while it was mapped, as an event's time; else 0. Renaming and deleting
 * move ctime too, and a writer can set mtime to anything.
 */
static uint64_t when_written(const struct code_files *files, const struct file_stamp *stamp,
			     const struct mapping *mapping, const struct code_file *before)
{
	uint64_t now_ns = loader_now_ns(files->loader);
	int64_t age_ns = loader_wall_time_ns(files->loader, now_ns) - stamp->changed_ns;
	bool was_written;

	if (mapping->kind == MAPPING_VDSO || stamp->changed_ns <= mapping->range.not_before_ns)
		return 0;
	if (before && before->stamp.ino)
		was_written = before->stamp.size != stamp->size ||
			      before->stamp.modified_ns != stamp->modified_ns;
	else /* A time in the future is from before the wall clock was set back. */
		was_written = age_ns >= -CLOCK_SKEW_NS &&
			      stamp->modified_ns > mapping->range.not_before_ns &&
			      stamp->modified_ns <= stamp->changed_ns;
	return was_written ? now_ns - MIN((uint64_t)MAX(age_ns, 0), now_ns) + STAMP_LAG_NS : 0;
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
	struct code_file *known = code_files_find(files, *last);

	if (known && is_current(files, known, mapping))
		return known;

	uint32_t number = ++files->last_number;
	struct file_stamp stamp = {};
	struct mapped_by by = { process->tid, process->root, mapping->kind == MAPPING_VDSO,
				mapping->range };
	int failure = open_mapping(files, &by, mapping->path, number, &stamp);

	if (known && failure && known->failure == failure && !known->stamp.ino)
		return known;
	if (known && !failure && (!known->failure || is_unparsable(known)) &&
	    stamp_is_same_content(&known->stamp, &stamp)) {
		symbolizer_ask(files->symbolizer, WORK_DROP, number, 0, NULL);
		return known;
	}

	struct code_file *file =
		add(files,
		    (struct code_file){
			    .number = number, .stamp = stamp, .failure = failure, .mapped_by = by },
		    mapping->path);

	if (mapping->kind == MAPPING_FILE && process->root) {
		file->origin = ORIGIN_CONTAINER;
		file->root = process->root;
	}
	file->written_ns = when_written(files, &stamp, mapping, known)
				   ?: known ? known->written_ns
					    : 0;
	if (!failure || !known || known->failure)
		*last = number;
	return file;
}

struct code_file *code_files_get(struct code_files *files, const struct process *process,
				 struct mapping *mapping, uint64_t time_ns)
{
	struct code_file *file = code_files_find(files, mapping->file);

	/* A library can be rewritten under a running program, and answers are remembered. */
	if (file && file->checked_ns < time_ns) {
		file->checked_ns = loader_now_ns(files->loader);
		code_files_ask(files, file, WORK_CHECK, 0, NULL);
	}
	/* A file that went stale while held may only have been renamed. */
	if (!file || file->failure == NOT_HELD || (file->failure == -ESTALE && file->stamp.ino))
		file = bind(files, process, mapping);
	mapping->file = file->number;
	mapping->content = file->content.number;
	file->used_ns = time_ns;
	return file;
}

/* A memfd has no link either. It can also be a real program, as runc's copy of itself is. */
static bool holds_generated_code(struct code_files *files, struct code_file *file)
{
	if (!file->stamp.ino || (file->stamp.links && !after_prefix(file->path, "/dev/shm/")))
		return false;
	code_files_describe(files, file);
	return file->failure == -ENOEXEC;
}

struct code_file *code_files_get_unless_generated(struct code_files *files, struct process *process,
						  struct mapping *mapping, uint64_t time_ns)
{
	if (mapping->kind == MAPPING_ANONYMOUS)
		return NULL;

	struct code_file *file = code_files_get(files, process, mapping, time_ns);

	if (mapping->kind != MAPPING_FILE || !holds_generated_code(files, file))
		return file;
	address_space_make_anonymous(&process->space, mapping->range.identity);
	return NULL;
}

static bool is_below_root(struct code_files *files, const struct process *process,
			  const struct mapping *mapping)
{
	const struct code_file *file =
		code_files_find(files, *last_with_identity(files, process, mapping));

	return !(file ?: bind(files, process, mapping))->failure;
}

/* A target can have many roots. The right one has the very files that the process mapped. */
static bool has_right_root(struct code_files *files, const struct process *process)
{
	array_for_each(mapping, &process->space.mappings)
		if (mapping->kind == MAPPING_FILE)
			return is_below_root(files, process, mapping);
	return true;
}

static void correct_root(struct code_files *files, struct process *process)
{
	struct process trial = *process;

	process->is_root_guessed = false;
	if (has_right_root(files, process))
		return;
	table_for_each(struct root, root, &files->roots->by_place) {
		trial.root = root->number;
		if (root->target == process->target && has_right_root(files, &trial)) {
			process->root = root->number;
			return;
		}
	}
}

void code_files_hold_all(struct code_files *files, struct process *process, uint64_t time_ns)
{
	if (process->is_root_guessed)
		correct_root(files, process);
	process->has_unopened_files = false;
	array_for_each(mapping, &process->space.mappings) {
		if (mapping->kind != MAPPING_FILE || mapping->file)
			continue;

		/* Whether one that is held is still current can wait until it is needed. */
		struct code_file *held =
			code_files_find(files, *last_with_identity(files, process, mapping));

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

		struct code_file *file = code_files_find(
			files, mapping->file ?: *last_with_identity(files, process, mapping));

		if (file)
			file->used_ns = time_ns;
	}
}

static void forget(struct code_files *files, struct code_file *file)
{
	if (files->on_forget)
		files->on_forget(files->context, file);
	file_content_leave(files, &file->content);
	table_clear(&file->frames);
	free(file->description);
	free(file->interpreter);
	free(file->path);
	table_remove(&files->by_number, file);
}

void code_files_drop(struct code_files *files, struct code_file *file)
{
	if (file->stamp.ino)
		symbolizer_ask(files->symbolizer, WORK_DROP, file->number, 0, NULL);
	forget(files, file);
}

static void sweep_index(struct code_files *files, struct table *index)
{
	table_for_each(uint32_t, number, index)
		if (!code_files_find(files, *number))
			table_remove(index, number);
}

void code_files_sweep(struct code_files *files, uint64_t time_ns)
{
	table_for_each(struct code_file, file, &files->by_number) {
		if (time_ns == UINT64_MAX)
			forget(files, file);
		else if (file->used_ns < time_ns)
			code_files_drop(files, file);
	}
	if (time_ns == UINT64_MAX)
		table_clear(&files->harmful_debug);
	sweep_index(files, &files->by_identity);
	sweep_index(files, &files->by_path);
	table_for_each(char, stuck, &files->stuck_devices)
		if (!roots_find(files->roots, *(const uint64_t *)table_key(stuck)))
			table_remove(&files->stuck_devices, stuck);
}
