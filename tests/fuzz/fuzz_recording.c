/* A recording as it is; and records, which are put into chunks whose checksums are right. */
#include "base/clock.h"
#include "page/section.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/playback.h"
#include "view/diff_view.h"
#include "view/timeline_view.h"

/* As a timeline and a page of one slice, and compared with itself. */
static void show_over_time(const struct trace *trace)
{
	cleanup(timeline_release) struct timeline timeline = { .probes = UINT32_MAX,
							       .has_why = true };
	cleanup(diff_release) struct diff diff = { .sides = { { .kinds = UINT32_MAX },
							      { .kinds = UINT32_MAX } } };
	cleanup_file FILE *nowhere = must(fopen("/dev/null", "we"));
	struct origin origin = { .path = "it" };
	struct output output = { .file = nowhere, .width = 80, .origin = &origin };
	cleanup(page_section_release) struct page_section section = { &output, &timeline,
								      .timeline.has_why = true };

	timeline_add(&timeline, trace);
	timeline_finish(&timeline);
	view_timeline_text(&timeline, trace, &output);
	page_section_add(&section, trace);
	json_decref(page_section_json(&section, trace, 4096));
	side_add(&diff.sides[BEFORE], trace);
	side_add(&diff.sides[AFTER], trace);
	diff_compare(&diff);
	view_diff_text(&(struct shown_diff){ &diff, { "a", "b" }, { trace, trace } }, &output);
}

static void play(const void *bytes, size_t size)
{
	cleanup_fd int fd = memory_file(bytes, size);
	cleanup(playback_release) struct playback playback;

	if (playback_run(&playback, fd, size % (BY_CGROUP_NAMESPACE + 1)) == 0) {
		sketch_show(playback.sketch, view_profile_folded);
		sketch_show(playback.sketch, view_why_text);
		show_over_time(&playback.sketch->trace);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	byte_list file = {}, records = {};

	play(data, size);
	format_add_header(&file);
	for (int kind = CHUNK_DEFINITIONS; kind <= CHUNK_EVENTS; kind++) {
		memcpy(array_extend(&records, size + 1), data, size);
		records.count--;
		format_add_chunk(&file, kind, &records);
	}
	format_add_mark(&file, CHUNK_INTERVAL_END, NS_PER_SECOND);
	play(file.items, file.count);
	array_free(&file);
	array_free(&records);
	return 0;
}
