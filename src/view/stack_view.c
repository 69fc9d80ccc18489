#include "view/stack_view.h"

char *stack_view_notes(const struct stack_view *view, const struct trace *trace)
{
	char *text;
	size_t size;
	struct output plain = { .file = must(open_memstream(&text, &size)), .unicode = true };

	view->notes(trace, &plain);
	fclose(plain.file);
	return text;
}
