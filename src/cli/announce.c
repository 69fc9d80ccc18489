#include "cli/announce.h"

#include "base/cleanup.h"
#include "cli/destination.h"
#include "view/text.h"

void announce_trace(const struct request *request, const struct source *source)
{
	struct output output = output_for(stderr, request);
	cleanup_free char *targets = source_describe(source);
	cleanup_free char *line = NULL;
	size_t size;

	/* In one piece, since scripts wait for it. */
	output.file = must(open_memstream(&line, &size));
	fputs("Tracing ", output.file);
	print_untrusted(&output, targets);
	if (request->duration_ns)
		fprintf(output.file, " for %s",
			format_duration(request->duration_ns, output.unicode).text);
	if (request->program && !selection_has(&request->selection, SELECT_PROGRAM)) {
		fputs(" while ", output.file);
		print_untrusted(&output, request->program[0]);
		fputs(source_is_around(source) ? " runs" : " runs untraced", output.file);
	}
	fputs(request->program || request->duration_ns ? ".\n" : ". Ctrl-C ends the trace.\n",
	      output.file);
	/* Other commands go on with -i, so this would come as a surprise. */
	if (request->interval_ns && request->duration_ns && !request->has_duration)
		fprintf(output.file,
			"%s stops then even with -i. To run on until Ctrl-C, add -d forever.\n",
			request->command->name);
	fclose(output.file);
	fputs(line, stderr);
}
