#include "isolation/script_work.h"

#include <errno.h>

#include "base/cleanup.h"
#include "scripts/sleeper_walk.h"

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

static void put_names(struct answer *answer, const struct script_function *function)
{
	const char *name = function ? function->name : "", *file = function ? function->file : "";

	put(answer, name, strlen(name) + 1);
	put(answer, file, strlen(file) + 1);
}

int script_work_describe(const struct script_code_request *request, char *payload)
{
	cleanup(script_function_release) struct script_function function = {};
	struct answer answer = { payload, payload + WORK_REPLY_CAPACITY, false };

	if (request->request.offset > sizeof(request->code) ||
	    !script_describe(&request->code, request->request.offset, &function))
		return -EINVAL;
	put_names(&answer, &function);
	put(&answer, function.lines.items, function.lines.count * sizeof(*function.lines.items));
	return answer.is_full ? -E2BIG : answer.end - payload;
}

static void put_frame(void *context, const struct script_frame *frame,
		      const struct script_function *function)
{
	struct answer *answer = context;
	char *start = answer->end;
	struct script_sleeper_frame head = {
		function ? script_function_line(function, frame->position) : 0, frame->flags
	};

	put(answer, &head, sizeof(head));
	put_names(answer, function);
	if (answer->is_full)
		answer->end = start;
}

int script_work_walk(const struct script_sleeper_request *request, char *payload)
{
	/* It is closed again at once, so the worker keeps no way into any process. */
	cleanup_fd int memory = handover_receive(request->request.file);
	struct script_process process = request->process;
	struct answer answer = { payload + sizeof(struct script_sleeper_answer),
				 payload + WORK_REPLY_CAPACITY, false };

	if (memory < 0)
		return memory;

	enum script_end end =
		sleeper_walk_run(memory, &process, &request->query, put_frame, &answer);

	memcpy(payload,
	       &(struct script_sleeper_answer){ process.found,
						answer.is_full ? SCRIPT_TOO_DEEP : end },
	       sizeof(struct script_sleeper_answer));
	return answer.end - payload;
}
