/*
 * pprof's Profile message. Fields may come in any order, so each string, function and location is
 * written when a sample first needs it.
 */
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "view/labels.h"
#include "view/pprof_wire.h"
#include "view/stack_view.h"

/* The numbers of the fields in each message. */
// clang-format off
enum {
	PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION,
	PROFILE_FUNCTION, PROFILE_STRING, PROFILE_TIME_NS = 9, PROFILE_DURATION_NS,
	PROFILE_PERIOD_TYPE, PROFILE_PERIOD, PROFILE_COMMENT,
};
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT };
enum {
	MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_PATH = 5, MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS, MAPPING_HAS_PATHS, MAPPING_HAS_LINES, MAPPING_HAS_INLINED,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_PATH = 4 };
// clang-format on

/* A whole file at address 0, so that an address is an offset in the file. */
struct file_mapping {
	uint64_t id;
	const struct code_source *file;
	uint64_t limit;
	bool has_lines;
};

struct pprof {
	const struct stack_view *view;
	const struct code *code;
	uint64_t period_ns;
	wire_message profile; /* what has yet to be written of it */
	struct wire_gzip gzip;
	struct table strings, functions, locations; /* of their numbers */
	struct table mappings;
};

/* pprof prints strings as they are, so they are escaped here. */
static uint64_t string_index(struct pprof *pprof, const char *bytes)
{
	bytes = bytes ?: "";

	uint64_t *index = table_find(&pprof->strings, bytes, strlen(bytes));

	if (index)
		return *index;

	cleanup_free char *text = text_as_printable(bytes, "");

	wire_add_bytes(&pprof->profile, PROFILE_STRING, text, strlen(text));
	index = table_add(&pprof->strings, bytes, strlen(bytes), sizeof(*index));
	return *index = table_count(&pprof->strings) - 1;
}

/* Numbers keys from 1. Returns whether this one is new. */
static bool assign_id(struct table *table, const void *key, size_t key_size, uint64_t *id)
{
	uint64_t *kept = table_find_or_add(table, key, key_size, sizeof(*kept));
	bool is_new = !*kept;

	*id = *kept = *kept ?: table_count(table);
	return is_new;
}

static uint64_t function_id(struct pprof *pprof, const char *name, const char *path)
{
	uint64_t id, key[2];
	wire_message function = {};

	key[0] = string_index(pprof, name);
	key[1] = string_index(pprof, path);
	if (assign_id(&pprof->functions, key, sizeof(key), &id)) {
		wire_add_number(&function, FUNCTION_ID, id);
		wire_add_number(&function, FUNCTION_NAME, key[0]);
		wire_add_number(&function, FUNCTION_PATH, key[1]);
		wire_move(&pprof->profile, PROFILE_FUNCTION, &function);
	}
	return id;
}

static void add_line(struct pprof *pprof, wire_message *location, const struct frame *frame,
		     size_t level)
{
	struct source_line source = frame_level(frame, level);
	/* pprof adds up by name, and the kernel has a memcpy too. */
	cleanup_free char *name =
		must_format("%s%s", source.function ?: "[unknown]", label_suffix(frame));
	wire_message line = {};

	wire_add_number(&line, LINE_FUNCTION, function_id(pprof, name, source.path));
	wire_add_number(&line, LINE_NUMBER, source.line);
	wire_move(location, LOCATION_LINE, &line);
}

static void add_place(struct pprof *pprof, wire_message *location, const struct frame *frame)
{
	struct file_mapping *mapping = table_find_or_add(&pprof->mappings, &frame->file,
							 sizeof(frame->file), sizeof(*mapping));
	/* The others have offsets in their function, which are no addresses. */
	uint64_t address = frame->kind == FRAME_USER ? frame->offset : 0;

	mapping->id = mapping->id ?: table_count(&pprof->mappings);
	mapping->file = code_file_of(pprof->code, frame);
	mapping->limit = MAX(mapping->limit, address + 1);
	mapping->has_lines |= frame->sources.count != 0;
	wire_add_number(location, LOCATION_MAPPING, mapping->id);
	wire_add_number(location, LOCATION_ADDRESS, address);
}

static uint64_t location_id(struct pprof *pprof, const struct frame *frame)
{
	/* A location with no line shows as its file. */
	bool has_line = frame->name || frame->sources.count || !frame->file;
	wire_message location = {};
	uint64_t id;

	if (!assign_id(&pprof->locations, &frame, sizeof(frame), &id))
		return id;
	wire_add_number(&location, LOCATION_ID, id);
	if (frame->file)
		add_place(pprof, &location, frame);
	for (size_t level = frame_levels(frame); has_line && level > 0; level--)
		add_line(pprof, &location, frame, level - 1);
	wire_move(&pprof->profile, PROFILE_LOCATION, &location);
	return id;
}

static void add_string_pair(struct pprof *pprof, wire_message *message, int field,
			    const char *first, const char *second)
{
	wire_message pair = {};

	_Static_assert((int)VALUE_TYPE == LABEL_KEY && (int)VALUE_UNIT == LABEL_TEXT, "one layout");
	wire_add_number(&pair, LABEL_KEY, string_index(pprof, first));
	wire_add_number(&pair, LABEL_TEXT, string_index(pprof, second));
	wire_move(message, field, &pair);
}

static void add_sample(struct pprof *pprof, const char *target, const struct stack_count *stack)
{
	static const struct frame truncated = { .name = TRUNCATED_LABEL };
	wire_message sample = {}, list = {};

	/* pprof takes the first mapping for the program, and that is where a stack starts. */
	if (stack->depth)
		location_id(pprof, code_frame(pprof->code, stack->frames[0]));
	for (size_t i = stack->depth; i-- > 0;) {
		const struct frame *frame = code_frame(pprof->code, stack->frames[i]);

		if (code_shown_levels(pprof->code, frame))
			wire_add_varint(&list, location_id(pprof, frame));
	}
	if (!stack->complete)
		wire_add_varint(&list, location_id(pprof, &truncated));
	wire_move(&sample, SAMPLE_LOCATIONS, &list);

	wire_add_varint(&list, stack->count);
	if (pprof->view->unit == UNIT_SAMPLES)
		wire_add_varint(&list, stack->count * pprof->period_ns);
	wire_move(&sample, SAMPLE_VALUES, &list);

	add_string_pair(pprof, &sample, SAMPLE_LABEL, "target", target);
	add_string_pair(pprof, &sample, SAMPLE_LABEL, "thread",
			*stack->comm ? stack->comm : "[unnamed]");
	wire_move(&pprof->profile, PROFILE_SAMPLE, &sample);
	wire_gzip_write(&pprof->gzip, &pprof->profile);
}

static void add_mapping(struct pprof *pprof, const struct file_mapping *mapping)
{
	wire_message message = {};

	wire_add_number(&message, MAPPING_ID, mapping->id);
	wire_add_number(&message, MAPPING_LIMIT, mapping->limit);
	wire_add_number(&message, MAPPING_PATH, string_index(pprof, mapping->file->path));
	wire_add_number(&message, MAPPING_BUILD_ID, string_index(pprof, mapping->file->build_id));
	/* Even with no name, or pprof would take names from the reader's file at that path. */
	wire_add_number(&message, MAPPING_HAS_FUNCTIONS, true);
	wire_add_number(&message, MAPPING_HAS_PATHS, mapping->has_lines);
	wire_add_number(&message, MAPPING_HAS_LINES, mapping->has_lines);
	wire_add_number(&message, MAPPING_HAS_INLINED, mapping->has_lines);
	wire_move(&pprof->profile, PROFILE_MAPPING, &message);
}

static void add_header(struct pprof *pprof, const struct trace *trace)
{
	cleanup_free char *notes = stack_view_notes(pprof->view, trace);
	const char *time_type = pprof->view->time_type;
	wire_message *profile = &pprof->profile;

	/* The table of strings has to start with the empty one. */
	string_index(pprof, "");
	if (pprof->view->unit == UNIT_SAMPLES) {
		add_string_pair(pprof, profile, PROFILE_SAMPLE_TYPE, "samples", "count");
		wire_add_number(profile, PROFILE_PERIOD, pprof->period_ns);
	}
	add_string_pair(pprof, profile, PROFILE_SAMPLE_TYPE, time_type, "nanoseconds");
	add_string_pair(pprof, profile, PROFILE_PERIOD_TYPE, time_type, "nanoseconds");
	wire_add_number(profile, PROFILE_TIME_NS, trace_range(trace).from_ns);
	wire_add_number(profile, PROFILE_DURATION_NS, trace->to_ns - trace->from_ns);
	for (char *rest = notes, *line; (line = next_line(&rest));)
		wire_add_number(profile, PROFILE_COMMENT, string_index(pprof, line));
}

static void add_samples(struct pprof *pprof, const struct traced_target *target,
			const struct profile *profile)
{
	stack_list stacks = profile_sorted(profile);

	array_for_each(stack, &stacks)
		add_sample(pprof, target->strings[TARGET_NAME], *stack);
	array_free(&stacks);
}

void pprof_print(const struct stack_view *view, const struct trace *trace,
		 const struct output *output)
{
	uint64_t hz = trace->start.sample_hz;
	struct pprof pprof = { .view = view,
			       .code = &trace->code,
			       .period_ns = hz ? NS_PER_SECOND / hz : 0 };

	wire_gzip_begin(&pprof.gzip, output->file);
	add_header(&pprof, trace);
	trace_for_each_target(target, trace) {
		const struct profile *goroutines = stack_view_goroutines(view, trace, target);

		add_samples(&pprof, target, view->stacks_of(target));
		if (goroutines)
			add_samples(&pprof, target, goroutines);
	}
	table_for_each(struct file_mapping, mapping, &pprof.mappings)
		add_mapping(&pprof, mapping);
	wire_gzip_write(&pprof.gzip, &pprof.profile);
	wire_gzip_end(&pprof.gzip);

	array_free(&pprof.profile);
	table_clear(&pprof.strings);
	table_clear(&pprof.functions);
	table_clear(&pprof.locations);
	table_clear(&pprof.mappings);
}
