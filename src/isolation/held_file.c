#include "isolation/held_file.h"

#include <errno.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "goroutines/goroutines.h"
#include "goroutines/held_mutex.h"
#include "base/message.h"
#include "scripts/runtimes.h"
#include "symbols/binary.h"
#include "symbols/demangle.h"
#include "symbols/elf_sections.h"
#include "symbols/stamp.h"
#include "unwind/rule_source.h"

/* The deadline for a reply is meant for one hard question, and not for a batch of them. */
#define BATCH_TIME_NS (100 * NS_PER_MS)

/* What was parsed is kept for so long after its last use, or for so many times as long as it took.
 */
#define MIN_KEPT_NS (10 * NS_PER_SECOND)
#define KEPT_FACTOR 200

struct held_file {
	int fd;
	struct file_stamp stamp;
	struct binary *binary;
	struct rule_source *rules;
	struct held_file *alt;
	uint64_t used_ns, work_ns;
};

struct held_file *held_file_new(int fd)
{
	struct held_file *file = must_new(struct held_file);

	file->fd = fd;
	if (stamp_read(fd, &file->stamp) < 0)
		held_file_free(take_pointer(file));
	return file;
}

void held_file_free(struct held_file *file)
{
	if (!file)
		return;
	rule_source_free(file->rules);
	binary_free(file->binary);
	held_file_free(file->alt);
	close_at(&file->fd);
	free(file);
}

bool held_file_rest(struct held_file *file)
{
	if (!file || !file->binary || file->alt ||
	    monotonic_ns() - file->used_ns < MAX(MIN_KEPT_NS, file->work_ns * KEPT_FACTOR))
		return false;
	rule_source_free(take_pointer(file->rules));
	binary_free(take_pointer(file->binary));
	file->work_ns = 0;
	return true;
}

void held_file_adopt_alt(struct held_file *file, struct held_file *alt)
{
	if (file->alt)
		held_file_free(alt);
	else
		file->alt = alt;
}

static int put_name(struct binary *binary, uint64_t address, char *payload)
{
	cleanup_free char *name = binary_function_at(binary, address);

	return sprintf(payload, "%.*s", MAX_NAME_LENGTH, name ?: "") + 1;
}

static char *path_of(const struct source_level *level)
{
	bool is_relative = level->path && *level->path != '/';

	/* Reproducible builds give a relative directory, which the path already starts with. */
	if (is_relative && level->directory && *level->directory == '/')
		return must_format("%.*s/%.*s", PATH_MAX, level->directory, PATH_MAX, level->path);
	return must(strndup(level->path ?: "", PATH_MAX));
}

static int put_sources(struct held_file *file, uint64_t address, char *payload)
{
	struct source_level levels[MAX_SOURCE_LEVELS];
	size_t count = binary_sources_at(file->binary, file->alt ? file->alt->binary : NULL,
					 address, levels);
	char *end = payload;

	for (const struct source_level *level = levels; level < levels + count; level++) {
		cleanup_free char *function = demangle(level->function ?: "");
		cleanup_free char *path = path_of(level);

		if (end - payload + sizeof(level->line) + strlen(function) + strlen(path) + 2 >=
		    WORK_ANSWER_CAPACITY)
			break;
		end = mempcpy(end, &level->line, sizeof(level->line));
		end = stpcpy(end, function) + 1;
		end = stpcpy(end, path) + 1;
	}
	return end - payload;
}

static int put_rules(struct held_file *file, const struct work_request *request, void *payload)
{
	if (!file->rules)
		file->rules = rule_source_new(file->binary);
	if (request->kind == WORK_RULE_PAGE) {
		rule_source_fill_page(file->rules, request->offset, payload);
		return PAGE_ROWS * sizeof(struct unwind_row);
	}
	rule_source_find(file->rules, request->offset, payload);
	return rule_size(payload);
}

static struct binary *open_binary(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

	if (elf_is_hollow(elf, fd))
		elf_end(take_pointer(elf));
	return binary_new(elf);
}

static int ask_binary(struct held_file *file, const struct work_request *request, void *payload)
{
	uint64_t address;

	if (!file->binary)
		file->binary = open_binary(file->fd);
	if (!file->binary)
		return -ENOEXEC;

	switch (request->kind) {
	case WORK_DESCRIBE:
		binary_describe(file->binary, payload);
		return sizeof(struct description);
	case WORK_CRC:
		return description_crc(file->fd, payload) ?: (int)sizeof(uint32_t);
	case WORK_SEGMENT:
		return binary_segment_at(file->binary, request->offset, payload)
			       ? sizeof(struct code_segment)
			       : 0;
	case WORK_NAME:
		return binary_address_of(file->binary, request->offset, &address)
			       ? put_name(file->binary, address, payload)
			       : 0;
	case WORK_NAME_AT_ADDRESS:
		return put_name(file->binary, request->offset, payload);
	case WORK_SOURCES:
		return put_sources(file, request->offset, payload);
	case WORK_SCRIPT_PROGRAM:
		script_recognise(file->binary, payload);
		return sizeof(struct script_program);
	case WORK_GO_VARIABLES:
		*(struct go_variables *)(void *)payload = goroutines_find_variables(file->binary);
		return sizeof(struct go_variables);
	case WORK_GO_HOLDS_MUTEX:
		return binary_address_of(file->binary, request->offset, &address) &&
		       go_holds_mutex_at(file->binary, address);
	case WORK_RULE:
	case WORK_RULE_PAGE:
		return put_rules(file, request, payload);
	default:
		return -EINVAL;
	}
}

static int ask_each(struct held_file *file, const struct work_batch *batch, char *payload)
{
	static _Alignas(uint64_t) char answer[WORK_ANSWER_CAPACITY];
	uint64_t deadline_ns = monotonic_ns() + BATCH_TIME_NS;
	char *end = payload;

	for (size_t i = 0; i < batch->count; i++) {
		int32_t size = ask_binary(
			file,
			&(struct work_request){ .kind = batch->kind, .offset = batch->offsets[i] },
			answer);

		if (size < 0)
			return size;
		if (end - payload + sizeof(size) + size >= WORK_REPLY_CAPACITY)
			break;
		end = mempcpy(mempcpy(end, &size, sizeof(size)), answer, size);
		if (monotonic_ns() > deadline_ns)
			break;
	}
	return end - payload;
}

static bool has_changed(const struct held_file *file)
{
	struct file_stamp now;

	return stamp_read(file->fd, &now) < 0 || !stamp_is_same_content(&file->stamp, &now) ||
	       (file->alt && has_changed(file->alt));
}

int held_file_answer(struct held_file *file, const struct work_request *request,
		     char payload[WORK_REPLY_CAPACITY])
{
	/* Before, since reading past the end of a file that has shrunk ends the worker. */
	if (has_changed(file))
		return -ESTALE;
	if (request->kind == WORK_CHECK)
		return 0;
	if (request->kind == WORK_LEND)
		return message_send(HELPER_HANDOVER_FD, &(uint32_t){ request->offset },
				    sizeof(uint32_t), file->fd);

	uint64_t start_ns = monotonic_ns();
	int result = request->kind == WORK_BATCH ? ask_each(file, (const void *)request, payload)
						 : ask_binary(file, request, payload);

	file->used_ns = monotonic_ns();
	file->work_ns += file->used_ns - start_ns;
	/* And after, so that an answer read from a file that was being rewritten is withheld. */
	return has_changed(file) ? -ESTALE : result;
}
