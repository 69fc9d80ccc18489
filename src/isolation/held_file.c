#include "isolation/held_file.h"

#include <errno.h>

#include "base/cleanup.h"
#include "goroutines/goroutines.h"
#include "goroutines/held_mutex.h"
#include "base/message.h"
#include "isolation/parsed_file.h"
#include "symbols/demangle.h"
#include "symbols/elf_sections.h"
#include "symbols/stamp.h"

/* The deadline for a reply is meant for one hard question, and not for a batch of them. */
#define BATCH_TIME_NS (100 * NS_PER_MS)

/* Those that the tracer gives have 32 bits. */
#define FIRST_OWN_NUMBER (UINT64_C(1) << 32)

struct held_file {
	int fd;
	struct file_stamp stamp;
	bool may_be_shared;
	Elf *mapped; /* between WORK_MAP and WORK_JOIN */
	struct parsed_file *parsed;
	struct held_file *alt;
};

struct held_file *held_file_new(int fd, bool may_be_shared)
{
	struct held_file *file = must_new(struct held_file);

	*file = (struct held_file){ .fd = fd, .may_be_shared = may_be_shared };
	if (!may_be_shared)
		file->parsed = parsed_file_join(FIRST_OWN_NUMBER + fd);
	if (stamp_read(fd, &file->stamp) < 0)
		held_file_free(take_pointer(file));
	return file;
}

void held_file_free(struct held_file *file)
{
	if (!file)
		return;
	elf_end(file->mapped);
	parsed_file_leave(file->parsed, file->fd);
	held_file_free(file->alt);
	close_at(&file->fd);
	free(file);
}

bool held_file_rest(struct held_file *file)
{
	return file && file->parsed && !file->alt && parsed_file_rest(file->parsed);
}

void held_file_adopt_alt(struct held_file *file, struct held_file *alt)
{
	if (file->alt) {
		held_file_free(alt);
		return;
	}
	/* Its owner's lines point into it, so it must not go with another's descriptor. */
	parsed_file_leave(alt->parsed, alt->fd);
	alt->parsed = parsed_file_join(FIRST_OWN_NUMBER + alt->fd);
	parsed_file_open(alt->parsed, elf_begin(alt->fd, ELF_C_READ_MMAP, NULL), alt->fd);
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
	size_t count =
		binary_sources_at(file->parsed->binary,
				  file->alt ? file->alt->parsed->binary : NULL, address, levels);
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

static int put_rules(struct parsed_file *parsed, const struct work_request *request, void *payload)
{
	if (!parsed->rules)
		parsed->rules = rule_source_new(parsed->binary);
	if (request->kind == WORK_RULE_PAGE) {
		rule_source_fill_page(parsed->rules, request->offset, payload);
		return PAGE_ROWS * sizeof(struct unwind_row);
	}
	rule_source_find(parsed->rules, request->offset, payload);
	return rule_size(payload);
}

static int put_script_program(struct parsed_file *parsed, void *payload)
{
	if (!parsed->program)
		script_recognise(parsed->binary, parsed->program = must_new(struct script_program));
	memcpy(payload, parsed->program, sizeof(*parsed->program));
	return sizeof(*parsed->program);
}

static int map(struct held_file *file, void *payload)
{
	elf_end(file->mapped);
	file->mapped = elf_begin(file->fd, ELF_C_READ_MMAP, NULL);

	/* Its alt file would come from one container, and give names for all. */
	bool can_be_shared = elf_kind(file->mapped) == ELF_K_ELF &&
			     !elf_section_listed(file->mapped, ".gnu_debugaltlink", &(GElf_Shdr){});

	*(uint64_t *)payload = can_be_shared ? (uintptr_t)elf_rawfile(file->mapped, NULL) : 0;
	return sizeof(uint64_t);
}

static int join(struct held_file *file, uint32_t number)
{
	file->parsed = file->parsed ?: parsed_file_join(number);
	return parsed_file_open(file->parsed, take_pointer(file->mapped), file->fd) ? 0 : -ENOEXEC;
}

static int ask_binary(struct held_file *file, const struct work_request *request, void *payload)
{
	struct binary *binary = file->parsed->binary;
	uint64_t address;

	switch (request->kind) {
	case WORK_DESCRIBE:
		binary_describe(binary, payload);
		return sizeof(struct description);
	case WORK_CRC:
		return description_crc(file->fd, payload) ?: (int)sizeof(uint32_t);
	case WORK_SEGMENT:
		return binary_segment_at(binary, request->offset, payload)
			       ? sizeof(struct code_segment)
			       : 0;
	case WORK_NAME:
		return binary_address_of(binary, request->offset, &address)
			       ? put_name(binary, address, payload)
			       : 0;
	case WORK_NAME_AT_ADDRESS:
		return put_name(binary, request->offset, payload);
	case WORK_SOURCES:
		return put_sources(file, request->offset, payload);
	case WORK_SCRIPT_PROGRAM:
		return put_script_program(file->parsed, payload);
	case WORK_GO_VARIABLES:
		*(struct go_variables *)(void *)payload = goroutines_find_variables(binary);
		return sizeof(struct go_variables);
	case WORK_GO_HOLDS_MUTEX:
		return binary_address_of(binary, request->offset, &address) &&
		       go_holds_mutex_at(binary, address);
	case WORK_RULE:
	case WORK_RULE_PAGE:
		return put_rules(file->parsed, request, payload);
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

static int ask_parsed(struct held_file *file, const struct work_request *request, char *payload)
{
	struct parsed_file *parsed = file->parsed;
	uint64_t start_ns = monotonic_ns();

	if (file->may_be_shared && !(parsed && parsed->binary))
		return -ENXIO;
	if (!parsed->binary &&
	    !parsed_file_open(parsed, elf_begin(file->fd, ELF_C_READ_MMAP, NULL), file->fd))
		return -ENOEXEC;

	int result = request->kind == WORK_BATCH ? ask_each(file, (const void *)request, payload)
						 : ask_binary(file, request, payload);

	parsed->used_ns = monotonic_ns();
	parsed->work_ns += parsed->used_ns - start_ns;
	return result;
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
	if (request->kind == WORK_MAP)
		return map(file, payload);
	if (request->kind == WORK_JOIN)
		return join(file, request->offset);

	int result = ask_parsed(file, request, payload);

	/* And after, so that an answer read from a file that was being rewritten is withheld. */
	return has_changed(file) ? -ESTALE : result;
}
