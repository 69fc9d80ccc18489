/* Records, each padded to 8 bytes, through the model and into every view. */
#include <jansson.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/sketch.h"

static void show_text(struct sketch *sketch, view_function *view)
{
	const char *shown = sketch_show(sketch, view);

	for (size_t i = 0; i < sketch->shown_size; i++)
		assert((unsigned char)shown[i] >= ' ' || shown[i] == '\n' || shown[i] == '\t');
}

static void show_json(struct sketch *sketch, view_function *view)
{
	json_t *result = json_loads(sketch_show(sketch, view), 0, NULL);

	assert(result);
	json_decref(result);
}

static void show_all(struct sketch *sketch)
{
	show_text(sketch, view_profile_text);
	show_text(sketch, view_profile_folded);
	show_text(sketch, view_profile_svg);
	show_text(sketch, view_offcpu_text);
	show_json(sketch, view_offcpu_json);
	show_text(sketch, view_runq_text);
	show_json(sketch, view_runq_json);
	show_text(sketch, view_why_text);
	show_json(sketch, view_why_json);
	show_text(sketch, view_syscalls_text);
	show_text(sketch, view_block_text);
	show_json(sketch, view_block_json);
	show_text(sketch, view_stat_text);
	show_json(sketch, view_stat_json);
	show_json(sketch, view_profile_json);
	show_json(sketch, view_syscalls_json);
	sketch_show(sketch, view_profile_pprof);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup_sketch struct sketch *sketch = sketch_new("first");
	struct record header;

	for (size_t at = 0; at + sizeof(header) <= size; at += roundup(header.size, 8)) {
		memcpy(&header, data + at, sizeof(header));
		if (header.size < sizeof(header) || header.size > size - at)
			break;

		cleanup_free struct record *record = exact_copy(data + at, header.size);

		if (trace_apply(&sketch->trace, record) == TRACE_INTERVAL_ENDED)
			trace_next_interval(&sketch->trace);
	}
	show_all(sketch);
	return 0;
}
