#include "export/log.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/parse.h"

#define MAX_LINES_OF_A_KIND 5
#define PERIOD_NS (60 * NS_PER_SECOND)
#define MAX_LINE_SIZE 400

struct line_kind {
	uint64_t began_ns, count;
	char last[MAX_LINE_SIZE];
};

void export_log_add_list(void *context, const char *format, va_list arguments)
{
	struct export_log *log = context;
	char text[MAX_LINE_SIZE];

	vsnprintf(text, sizeof(text), format, arguments);

	char *line = trim(text);

	/* A client's text must not start a line of its own. */
	for (char *end; (end = strchr(line, '\n'));)
		*end = ' ';
	pthread_mutex_lock(&log->lock);

	struct line_kind *kind =
		table_find_or_add(&log->kinds, format, strlen(format), sizeof(*kind));
	bool is_shown = ++kind->count <= MAX_LINES_OF_A_KIND;

	kind->began_ns = kind->began_ns ?: monotonic_ns();
	snprintf(kind->last, sizeof(kind->last), "%s", line);
	pthread_mutex_unlock(&log->lock);
	if (is_shown)
		log->print(line);
}

void export_log_add(struct export_log *log, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	export_log_add_list(log, format, arguments);
	va_end(arguments);
}

void export_log_flush(struct export_log *log, bool is_last)
{
	ARRAY(char *) lines = {};

	pthread_mutex_lock(&log->lock);
	table_for_each(struct line_kind, kind, &log->kinds) {
		if (!is_last && monotonic_ns() - kind->began_ns < PERIOD_NS)
			continue;
		if (kind->count > MAX_LINES_OF_A_KIND)
			*array_add(&lines) =
				must_format("%" PRIu64 " more like this: %s",
					    kind->count - MAX_LINES_OF_A_KIND, kind->last);
		table_remove(&log->kinds, kind);
	}
	pthread_mutex_unlock(&log->lock);
	array_for_each(line, &lines) {
		log->print(*line);
		free(*line);
	}
	array_free(&lines);
}
