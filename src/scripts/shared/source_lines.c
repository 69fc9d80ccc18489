#include "scripts/shared/source_lines.h"

#include <sys/param.h>
#include <unistd.h>

#define MAX_SCRIPT_LENGTH (64 << 20)
#define MAX_SCRIPT_LINES (2 << 20)
#define MAX_KEPT_SIZE (16 << 20)
#define ENTRY_SIZE 256
/* As many as fit in an answer. */
#define MAX_FUNCTION_LINES 8192
#define LINE_SEPARATOR 0x2028
#define PARAGRAPH_SEPARATOR 0x2029

struct line_start {
	uint32_t offset;
};

typedef ARRAY(struct line_start) line_starts;

static bool is_unmoved(int memory, const struct script_origin *origin)
{
	for (size_t i = 0; i < SCRIPT_WITNESSES; i++) {
		uint64_t value;

		if (pread(memory, &value, sizeof(value), origin->witnesses[i].address) !=
			    sizeof(value) ||
		    value != origin->witnesses[i].value)
			return false;
	}
	return true;
}

/* Lines end as they do in JavaScript. */
static bool find_starts(int memory, const struct script_origin *origin, line_starts *starts)
{
	uint8_t bytes[1 << 16];
	uint32_t previous = 0;

	array_add(starts);
	for (uint32_t at = 0; at < origin->length && starts->count < MAX_SCRIPT_LINES;) {
		ssize_t size = MIN(sizeof(bytes), (size_t)(origin->length - at) * origin->width);

		if (pread(memory, bytes, size, origin->address + (uint64_t)at * origin->width) !=
		    size)
			return false;
		for (ssize_t i = 0; i < size; i += origin->width) {
			uint32_t character = bytes[i] | (origin->width > 1 ? bytes[i + 1] << 8 : 0);

			at++;
			if (character == '\n' && previous == '\r')
				starts->items[starts->count - 1].offset = at;
			else if (character == '\n' || character == '\r' ||
				 character == LINE_SEPARATOR || character == PARAGRAPH_SEPARATOR)
				array_add(starts)->offset = at;
			previous = character;
		}
	}
	if (starts->count >= MAX_SCRIPT_LINES)
		starts->count = 0;
	return true;
}

static const line_starts *starts_of(struct source_lines *known, int memory,
				    const struct script_origin *origin)
{
	struct script_origin key = *origin;
	line_starts starts = {};

	key.function_start = key.function_end = 0;

	const line_starts *found = table_find(&known->scripts, &key, sizeof(key));

	if (found)
		return found;
	if (!is_unmoved(memory, origin) || !find_starts(memory, origin, &starts) ||
	    !is_unmoved(memory, origin)) {
		array_free(&starts);
		return NULL;
	}
	if (known->size > MAX_KEPT_SIZE)
		source_lines_release(known);
	known->size += ENTRY_SIZE + starts.capacity * sizeof(*starts.items);
	return memcpy(table_add(&known->scripts, &key, sizeof(key), sizeof(starts)), &starts,
		      sizeof(starts));
}

bool source_lines_find(struct source_lines *known, int memory, const struct script_origin *origin,
		       struct script_function *function)
{
	if (origin->length > MAX_SCRIPT_LENGTH || (origin->width != 1 && origin->width != 2))
		return true;

	const line_starts *starts = starts_of(known, memory, origin);

	if (!starts)
		return false;
	for (size_t line = array_count_up_to(starts, offset, origin->function_start);
	     line && line <= starts->count &&
	     starts->items[line - 1].offset <= origin->function_end;
	     line++) {
		int64_t shown = line + (int32_t)origin->lines_before;
		bool is_last = function->lines.count == MAX_FUNCTION_LINES;

		*array_add(&function->lines) =
			(struct script_line){ starts->items[line - 1].offset,
					      is_last || shown < 0 ? 0 : shown };
		if (is_last)
			break;
	}
	return true;
}

void source_lines_release(struct source_lines *known)
{
	table_for_each(line_starts, starts, &known->scripts)
		array_free(starts);
	table_clear(&known->scripts);
	known->size = 0;
}
