#include "cli/announce.h"

#include "base/cleanup.h"
#include "cli/destination.h"
#include "view/text.h"

void announce_trace(const struct invocation *invocation, const struct source *source)
{
	struct output output = output_for(stderr, invocation);
	cleanup_free char *targets = source_describe(source);
	cleanup_free char *line = NULL;
	size_t size;

	/* In one piece, since scripts wait for it. */
	output.file = must(open_memstream(&line, &size));
	fputs("Tracing ", output.file);
	print_untrusted(&output, targets);
	if (invocation->duration_ns)
		fprintf(output.file, " for %s",
			format_duration(invocation->duration_ns, output.unicode).text);
	if (invocation->program && !selection_has(&invocation->selection, SELECT_PROGRAM)) {
		fputs(" while ", output.file);
		print_untrusted(&output, invocation->program[0]);
		fputs(source_is_around(source) ? " runs" : " runs untraced", output.file);
	}
	fputs(invocation->program || invocation->duration_ns ? ".\n" : ". Ctrl-C ends the trace.\n",
	      output.file);
	/* Other commands go on with -i, so this would come as a surprise. */
	if (invocation->interval_ns && invocation->duration_ns && !invocation->has_duration &&
	    invocation->format != FORMAT_HTML)
		fprintf(output.file,
			"%s stops then even with -i. To run on until Ctrl-C, add -d forever.\n",
			invocation->command->name);
	fclose(output.file);
	fputs(line, stderr);
}
