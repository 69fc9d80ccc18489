#include "stacks/script_question.h"

int script_question_ask(struct code_files *files, struct process *process, uint32_t tid,
			struct work_request *request, size_t size, const void **answer)
{
	struct open_request open = { .kind = OPEN_MEMORY,
				     .file = ++files->last_number,
				     .tid = tid };

	if (process->interpreter.has_harmful_memory)
		return -EPIPE;
	request->file = open.file;

	int result = symbolizer_hand_over(files->symbolizer, &open, -1, &(struct file_stamp){})
			     ?: symbolizer_ask_at_length(files->symbolizer, request, size, answer);

	process->interpreter.has_harmful_memory = result == -ETIMEDOUT || result == -EPIPE;
	return result;
}

/* An answer is followed by a NUL, so its strings end even if the worker is not to be trusted. */
const char *script_question_take_function(const char *next, const char *end,
					  struct script_frame *frame,
					  struct script_function *function)
{
	struct script_answer head;

	if (end - next <= (ssize_t)sizeof(head))
		return NULL;
	memcpy(&head, next, sizeof(head));

	const char *name = next + sizeof(head), *file = name + strlen(name) + 1;

	if (file >= end || file + strlen(file) >= end)
		return NULL;
	*frame = head.frame;
	*function = (struct script_function){ (char *)name, (char *)file, .is_stub = head.is_stub,
					      .has_moved = head.has_moved };
	return file + strlen(file) + 1;
}
