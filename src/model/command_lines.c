#include "model/command_lines.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "stream/reader.h"

struct process_id {
	uint32_t pid, birth;
};

struct command_line {
	char *text;
	uint64_t time_ns;
	bool is_old;
};

static char *joined(const struct record *record)
{
	const struct command_line_record *body = record_body(record);
	size_t size;
	const char *arguments = record_tail(record, &size);

	/* A process that renames itself pads the rest. */
	while (size && (!arguments[size - 1] || arguments[size - 1] == ' '))
		size--;

	cleanup_free char *text = must_copy(size ? arguments : "", size ?: 1);

	for (size_t i = 0; i < size; i++)
		text[i] = text[i] ?: ' ';
	return must_format("%.*s%s", (int)size, text, body->is_cut ? "..." : "");
}

void command_lines_add(struct command_lines *lines, const struct record *record)
{
	const struct record_thread *thread = record_body(record);
	struct process_id id = { thread->pid, thread->birth };
	struct command_line *line =
		table_find_or_add(&lines->by_process, &id, sizeof(id), sizeof(*line));

	if (record->time_ns < line->time_ns)
		return;
	free(line->text);
	*line = (struct command_line){ .text = joined(record), .time_ns = record->time_ns };
}

const char *command_lines_find(const struct command_lines *lines,
			       const struct record_thread *thread)
{
	struct process_id id = { thread->pid, thread->birth };
	const struct command_line *line = table_find(&lines->by_process, &id, sizeof(id));

	return line && *line->text ? line->text : NULL;
}

void command_lines_age(struct command_lines *lines)
{
	table_for_each(struct command_line, line, &lines->by_process) {
		if (line->is_old) {
			free(line->text);
			table_remove(&lines->by_process, line);
		} else {
			line->is_old = true;
		}
	}
}

void command_lines_release(struct command_lines *lines)
{
	table_for_each(struct command_line, line, &lines->by_process)
		free(line->text);
	table_clear(&lines->by_process);
}
