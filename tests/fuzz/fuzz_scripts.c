/* A process's memory, walked as that of each interpreter; and a function as the kernel copies it.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "scripts/java/layout.h"
#include "scripts/javascript/layout.h"
#include "scripts/php/versions.h"
#include "scripts/python/versions.h"
#include "scripts/ruby/versions.h"
#include "scripts/sleeper_walk.h"
#include "tests/fuzz/fuzz.h"

/* The memory lies here, and so does each interpreter's first variable. */
#define START 4096
#define WORDS 512
#define THREAD_POINTER (START + 32 * WORD_SIZE)

/* A pair of bytes becomes a pointer into the memory, a small number, or what a walk looks for. */
static uint64_t word_from(uint8_t kind, uint8_t value)
{
	static const uint64_t special[] = { 0x55550003, 0x11110023, 0x22220001,	    0x601a,
					    0x701a,	0x201a,	    0x805,	    0x2005,
					    0x2007,	0x1002,	    6ULL << 32,	    1 << 17,
					    1 << 30,	UINT64_MAX, THREAD_POINTER, 0x666c6573 };

	if (kind < 160)
		return START + ((kind & 1) << 8 | value) * WORD_SIZE;
	return kind < 208 ? value : special[value % COUNT_OF(special)];
}

/* These two take their layouts from the process and its file, so any numbers may be in them. */
static void set_told_layout(struct script_process *process, const uint8_t *data, size_t size)
{
	bool is_java = process->language == SCRIPT_JAVA;
	uint16_t halves[sizeof(process->layout) / 2] = {};
	size_t words_at = is_java ? 0 : offsetof(struct v8_layout, is);
	size_t words_end = is_java ? offsetof(struct java_layout, at) : sizeof(struct v8_layout);

	for (size_t at = 0; at < sizeof(halves); at += 2) {
		uint8_t byte = data[size - 1 - at / 2 % size];

		if (at < words_at || at >= words_end)
			halves[at / 2] = byte;
		else if (at % 4 == 0)
			halves[at / 2] = is_java ? START + byte * WORD_SIZE : byte;
	}
	memcpy(process->layout, halves, sizeof(halves));
}

static void set_layout(struct script_process *process, const uint8_t *data, size_t size)
{
	static const uint32_t rubies[] = { 301, 302, 400 };
	uint8_t choice = data[0];

	process->language = choice % SCRIPT_LANGUAGE_COUNT;
	choice /= SCRIPT_LANGUAGE_COUNT;
	if (process->language == SCRIPT_PYTHON) {
		const struct python_version *version = python_version_find(9 + choice % 4, false);

		/* Later versions publish their offsets, which may as well be these. */
		*(struct python_layout *)process->layout =
			(struct python_layout){ START, START, choice % 8 == 7 ? 15 : version->minor,
						version->at };
	} else if (process->language == SCRIPT_RUBY) {
		const struct ruby_version *version =
			ruby_version_find(rubies[choice % COUNT_OF(rubies)]);

		*(struct ruby_layout *)process->layout =
			(struct ruby_layout){ START, 64, version->version, version->at };
		process->found.thread_slot = choice < 64;
	} else if (process->language == SCRIPT_PHP) {
		*(struct php_layout *)process->layout =
			(struct php_layout){ START, php_version_find(20220829)->at };
	} else {
		set_told_layout(process, data, size);
	}
}

static void check_function(const struct script_function *function, uint32_t position)
{
	/* Two parts, each of which may grow fourfold in UTF-8. */
	assert(strlen(function->name) < 9UL * SCRIPT_TEXT_SIZE);
	assert(strlen(function->file) < 5UL * SCRIPT_TEXT_SIZE);
	for (size_t i = 1; i < function->lines.count; i++)
		assert(function->lines.items[i - 1].start <= function->lines.items[i].start);
	script_function_line(function, position);
}

static void visit(void *count, const struct script_frame *frame,
		  const struct script_function *function)
{
	assert(++*(size_t *)count <= MAX_SCRIPT_FRAMES);
	if (function)
		check_function(function, frame->position);
}

static void walk(const uint8_t *data, size_t size)
{
	cleanup_fd int memory = memfd_create("memory", 0);
	uint64_t words[WORDS];
	struct script_process process = {};
	struct source_lines lines = {};
	struct sleeper_result result;
	size_t pairs = (size - 1) / 2;

	for (size_t i = 0; i < WORDS; i++)
		words[i] = word_from(data[1 + i % pairs * 2], data[2 + i % pairs * 2]);
	assert(pwrite(memory, words, sizeof(words), START) == sizeof(words));
	set_layout(&process, data, size);
	sleeper_walk_run(memory, &lines, &process,
			 &(struct script_query){ .has_more_frames = true,
						 .start = { .sp = START,
							    .fp = words[0],
							    .ip = words[1],
							    .is_after_call = size % 2 },
						 .thread_pointer = THREAD_POINTER },
			 &result, visit, &(size_t){ 0 });
	assert(result.bridge_count <= MAX_SCRIPT_BRIDGES);
	source_lines_release(&lines);
}

static void describe(const uint8_t *data, size_t size)
{
	size_t table_size = MIN(size, SCRIPT_TABLE_SIZE);
	size_t code_size = offsetof(struct script_code, table) + table_size;
	cleanup_free struct script_code *code = must(calloc(1, code_size));
	cleanup(script_function_release) struct script_function function = {};

	code->language = data[0] % SCRIPT_LANGUAGE_COUNT;
	code->form = data[1] % 16;
	code->first_line = data[2] - 16;
	code->table_size = table_size;
	memcpy(code->table, data, table_size);
	for (int part = 0; part < SCRIPT_PART_COUNT; part++)
		memcpy(&code->texts[part], data + part % size,
		       MIN(size - part % size, sizeof(*code->texts)));
	assert(script_describe(code, code_size, -1, &(struct source_lines){}, &function));
	check_function(&function, data[2]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 3)
		return 0;
	walk(data, size);
	describe(data, size);
	return 0;
}
