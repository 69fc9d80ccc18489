/* A trace that runs for long holds nothing of the containers that have come and gone. */
#include <sanitizer/allocator_interface.h>

#include "base/clock.h"
#include "tests/unit/sketch.h"
#include "tests/unit/unit.h"

#define FRAMES_OF_A_PROGRAM 70

static void end_code(struct sketch *sketch, uint64_t time_ns, uint32_t file, const uint32_t *frames,
		     size_t count)
{
	stream_begin(&sketch->stream, RECORD_CODE_ENDED, time_ns,
		     &(struct code_ended_record){ file }, sizeof(struct code_ended_record));
	if (count)
		stream_add_bytes(&sketch->stream, frames, count * sizeof(*frames));
	stream_end(&sketch->stream);
	assert_int_equal(sketch->progress, TRACE_GOES_ON);
}

/* Each has an image of its own, and lives for one interval of a second. */
static void run_containers(struct sketch *sketch, int count, uint32_t lasting)
{
	while (count--) {
		uint64_t end_ns = sketch->trace.to_ns + NS_PER_SECOND;
		cleanup_free char *name = must_format("job-%u", sketch->trace.last_number);
		uint32_t target = sketch_target(sketch, name),
			 file = sketch_file(sketch, name, name);
		uint32_t frames[FRAMES_OF_A_PROGRAM];

		for (size_t i = 0; i < COUNT_OF(frames); i++) {
			cleanup_free char *function = must_format("%s-%zu", name, i);

			frames[i] =
				sketch_frame(sketch, FRAME_USER, file, i, i ? function : "main");
			sketch_source(sketch, frames[i], function, name, 1);
		}
		sketch_put(sketch, RECORD_NAME, &(struct name_record){ frames[1] }, "renamed");
		sketch_samples(sketch, 1,
			       (struct sketched_stack){ target, FRAMES(lasting, frames[0]) });
		end_code(sketch, end_ns, file, frames, COUNT_OF(frames));
		end_code(sketch, end_ns, sketch_file(sketch, name, ""), NULL, 0);
		sketch_put(sketch, RECORD_TARGET_STATE,
			   (&(struct target_state_record){ target, TARGET_FORGOTTEN }));
		sketch_end_interval(sketch, end_ns);
		trace_next_interval(&sketch->trace);
		assert_string_equal(code_file_of(&sketch->trace.code,
						 code_frame(&sketch->trace.code, frames[0]))
					    ->path,
				    name);
	}
}

TEST(the_model_does_not_grow_as_containers_come_and_go)
{
	cleanup_sketch struct sketch *sketch = sketch_new("resident");
	uint32_t lasting =
		sketch_frame(sketch, FRAME_USER, sketch_file(sketch, "/bin/app", ""), 0, "main");

	run_containers(sketch, 200, lasting);

	size_t before = __sanitizer_get_current_allocated_bytes();

	run_containers(sketch, 700, lasting);
	/* A hash table may double its buckets once more. */
	assert_in_range(__sanitizer_get_current_allocated_bytes(), before / 2, before + 16384);
	assert_int_equal(table_count(&sketch->trace.code.files.by_number),
			 1 + LATE_USE_NS / NS_PER_SECOND + 1);
	assert_string_equal(code_frame(&sketch->trace.code, lasting)->name, "main");
}

RUN_TESTS(cmocka_unit_test(the_model_does_not_grow_as_containers_come_and_go))
