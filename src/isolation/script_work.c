#include "isolation/script_work.h"

#include <errno.h>

#include "base/cleanup.h"
#include "unwind/x86_lookahead.h"

struct answer {
	char *end;
	const char *limit;
	bool is_full;
};

static void put(struct answer *answer, const void *bytes, size_t size)
{
	answer->is_full |= size >= (size_t)(answer->limit - answer->end);
	if (!answer->is_full && size)
		answer->end = mempcpy(answer->end, bytes, size);
}

static void put_function(struct answer *answer, struct script_frame frame,
			 const struct script_function *function)
{
	function = function ?: &(const struct script_function){ .name = "", .file = "" };
	put(answer, &(struct script_answer){ frame, function->is_stub, function->has_moved },
	    sizeof(struct script_answer));
	put(answer, function->name, strlen(function->name) + 1);
	put(answer, function->file, strlen(function->file) + 1);
}

static int describe(struct source_lines *lines, int memory,
		    const struct script_code_request *request, char *payload)
{
	cleanup(script_function_release) struct script_function function = {};
	struct answer answer = { payload, payload + WORK_REPLY_CAPACITY, false };

	if (request->request.offset > sizeof(request->code) ||
	    !script_describe(&request->code, request->request.offset, memory, lines, &function))
		return -EINVAL;
	put_function(&answer, (struct script_frame){}, &function);
	put(&answer, function.lines.items, function.lines.count * sizeof(*function.lines.items));
	return answer.is_full ? -E2BIG : answer.end - payload;
}

static void put_frame(void *context, const struct script_frame *frame,
		      const struct script_function *function)
{
	struct answer *answer = context;
	struct script_frame with_line = *frame;
	char *start = answer->end;

	with_line.position = function ? script_function_line(function, frame->position) : 0;
	put_function(answer, with_line, function);
	if (answer->is_full)
		answer->end = start;
}

static int walk(struct source_lines *lines, int memory,
		const struct script_sleeper_request *request, char *payload)
{
	struct sleeper_result result;
	struct answer answer = { payload + sizeof(result), payload + WORK_REPLY_CAPACITY, false };

	sleeper_walk_run(memory, lines, &request->process, &request->query, &result, put_frame,
			 &answer);
	if (answer.is_full)
		result.end = SCRIPT_TOO_DEEP;
	memcpy(payload, &result, sizeof(result));
	return answer.end - payload;
}

static int complete(int memory, const struct script_process_request *request, char *payload)
{
	struct script_program program = request->program;

	script_complete(memory, request->request.offset, &program);
	memcpy(payload, &program, sizeof(program));
	return sizeof(program);
}

static void read_code(void *memory, void *to, size_t size, __u64 address)
{
	script_memory_copy(memory, to, size, address);
}

static int find_row(int memory, uint64_t ip, char *payload)
{
	cleanup_free struct script_memory *blocks = must_new(struct script_memory);

	blocks->fd = memory;

	struct unwind_row row = x86_look_ahead(read_code, blocks, ip);

	memcpy(payload, &row, sizeof(row));
	return sizeof(row);
}

int script_work_answer(struct source_lines *lines, const struct work_request *request,
		       char *payload)
{
	/* It is closed again at once, so the worker keeps no way into any process. */
	cleanup_fd int memory = request->file ? handover_receive(request->file) : -EBADF;

	if (request->kind == WORK_SCRIPT_CODE)
		return describe(lines, memory, (const void *)request, payload);
	if (memory < 0)
		return memory;
	if (request->kind == WORK_GOROUTINES)
		return goroutines_sample(memory,
					 &((const struct goroutines_request *)request)->query,
					 payload, WORK_REPLY_CAPACITY - 1);
	if (request->kind == WORK_CODE_ROW)
		return find_row(memory, request->offset, payload);
	return request->kind == WORK_SCRIPT_PROCESS
		       ? complete(memory, (const void *)request, payload)
		       : walk(lines, memory, (const void *)request, payload);
}
