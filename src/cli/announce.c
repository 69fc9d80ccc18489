#include "cli/announce.h"

#include "base/cleanup.h"
#include "cli/destination.h"
#include "view/text.h"

#define MAX_ANNOUNCED_TARGETS 20

static void print_targets(const struct output *output, const struct scope *scope)
{
	size_t count = 0;

	array_for_each(target, &scope->targets) {
		if (target->choice != CHOICE_SELECTED || count++ >= MAX_ANNOUNCED_TARGETS)
			continue;
		fputs(count > 1 ? ", " : "", output->file);
		print_untrusted(output, target->name);
		if (target->kind == SELECT_PID)
			fprintf(output->file, " (pid %d)", target->pid);
		if (target->is_everything)
			fputs(" (which holds every process here)", output->file);
	}
	if (count > MAX_ANNOUNCED_TARGETS)
		fprintf(output->file, " and %zu more", count - MAX_ANNOUNCED_TARGETS);
	if (scope_watches(scope) &&
	    (selection_waits(scope->selection) || selection_has_patterns(scope->selection)))
		fprintf(output->file, "%s that start later",
			scope->selection->all || scope->selection->host
				? (count ? " and all containers" : "all containers")
				: (count ? " and matches" : "matches"));
}

void announce_trace(const struct request *request, const struct scope *scope)
{
	struct output output = output_for(stderr, request);
	cleanup_free char *line = NULL;
	size_t size;

	/* In one piece, since scripts wait for it. */
	output.file = must(open_memstream(&line, &size));
	fputs("Tracing ", output.file);
	print_targets(&output, scope);
	if (request->duration_ns)
		fprintf(output.file, " for %s",
			format_duration(request->duration_ns, output.unicode).text);
	if (request->program && !selection_has(scope->selection, SELECT_PROGRAM)) {
		fputs(" while ", output.file);
		print_untrusted(&output, request->program[0]);
		fputs(" runs untraced", output.file);
	}
	fputs(request->program || request->duration_ns ? ".\n" : ". Ctrl-C ends the trace.\n",
	      output.file);
	fclose(output.file);
	fputs(line, stderr);
}
