#include "base/clock.h"
#include "tests/unit/studio.h"
#include "tests/unit/unit.h"

TEST(the_same_records_give_the_same_output_live_or_replayed)
{
	static view_function *const views[] = {
		view_profile_text, view_profile_json, view_profile_folded, view_profile_svg,
		view_offcpu_text,  view_offcpu_json,  view_syscalls_text,  view_syscalls_json,
		view_runq_text,	   view_runq_json,    view_block_text,	   view_block_json,
		view_why_text,	   view_why_json
	};

	for (int round = 0; round < 10; round++) {
		cleanup(studio_close) struct studio studio;
		cleanup_playback struct playback playback;
		enum grouping by = round % (BY_CGROUP_NAMESPACE + 1);

		studio_open(&studio, by);
		for (uint64_t left = random_below(6) + 2; left--;) {
			put_random_second(&studio);
			put_snapshots(&studio, !left);
			end_second(&studio, !left);
		}
		assert_int_equal(playback_run(&playback, studio.recorder.fd, by), 0);
		assert_string_equal(playback.warning.message, "");
		for (size_t i = 0; i < COUNT_OF(views); i++)
			assert_string_equal(sketch_show(playback.sketch, views[i]),
					    sketch_show(studio.live, views[i]));
	}
}

static uint64_t samples_of(const struct playback *playback)
{
	return playback->sketch->trace.targets.items[0]->profile.samples;
}

static uint64_t seconds_of(const struct playback *playback)
{
	return (playback->sketch->trace.to_ns - playback->sketch->trace.from_ns) / NS_PER_SECOND;
}

/* Ten samples a second. */
static byte_list record_seconds(int seconds)
{
	cleanup(studio_close) struct studio studio;
	struct sketch *sketch = studio_open(&studio, BY_CONTAINER);
	byte_list bytes = {};

	while (seconds--) {
		sketch_samples(sketch, 10,
			       (struct sketched_stack){
				       FRAMES(sketch_frame(sketch, FRAME_USER, 0, 0, "main")) });
		end_second(&studio, !seconds);
	}
	array_extend(&bytes, studio.recorder.size);
	assert_int_equal(pread(studio.recorder.fd, bytes.items, bytes.count, 0), bytes.count);
	return bytes;
}

TEST(a_file_that_is_cut_anywhere_gives_its_whole_seconds_and_a_warning)
{
	byte_list bytes = record_seconds(3);
	uint64_t seconds = 0;

	for (size_t size = 0; size < bytes.count; size++) {
		cleanup_fd int fd = memory_file(bytes.items, size);
		cleanup_playback struct playback playback;

		if (playback_run(&playback, fd, BY_CONTAINER) < 0) {
			assert_int_equal(seconds, 0);
			continue;
		}
		assert_in_range(seconds_of(&playback), seconds, seconds + 1);
		seconds = seconds_of(&playback);
		assert_int_equal(samples_of(&playback), seconds * 10);
		assert_contains(playback.warning.message, "unfinished");
	}
	assert_int_equal(seconds, 3);
	array_free(&bytes);
}

TEST(a_changed_byte_never_passes_unnoticed)
{
	byte_list bytes = record_seconds(3);
	size_t skipped = 0;

	for (size_t at = sizeof(struct file_header); at < bytes.count; at++) {
		bytes.items[at] ^= 0x10;

		cleanup_fd int fd = memory_file(bytes.items, bytes.count);
		cleanup_playback struct playback playback;

		bytes.items[at] ^= 0x10;
		if (playback_run(&playback, fd, BY_CONTAINER) < 0) {
			assert_contains(playback.err.message, "damaged");
		} else if (table_count(&playback.sketch->trace.lost)) {
			assert_int_equal(samples_of(&playback), 20);
			skipped++;
		} else {
			assert_contains(playback.warning.message, "damaged");
			assert_int_equal(samples_of(&playback), seconds_of(&playback) * 10);
		}
	}
	assert_true(skipped > 0);
	array_free(&bytes);
}

TEST(unknown_records_and_chunks_and_longer_bodies_are_passed_over)
{
	struct {
		struct record header;
		struct lost_record known;
		uint64_t later_field;
		char cause[8];
	} longer = { { sizeof(longer), RECORD_LOST, 16, 0 }, { 5 }, 99, "longer" };
	byte_list bytes = record_seconds(1), records = {};

	bytes.count -= sizeof(struct chunk_header);
	for (int kind = CHUNK_DEFINITIONS; kind <= CHUNK_EVENTS; kind++) {
		format_add_record(&records, &(struct record){ sizeof(struct record), 999, 0, 0 });
		format_add_chunk(&bytes, kind, &records);
	}
	for (int kind = CHUNK_EVENTS; kind < 100; kind += 50) {
		format_add_record(&records, &longer.header);
		format_add_chunk(&bytes, kind, &records);
	}
	format_add_mark(&bytes, CHUNK_INTERVAL_END, 2 * NS_PER_SECOND);

	cleanup_fd int fd = memory_file(bytes.items, bytes.count);
	cleanup_playback struct playback playback;

	assert_int_equal(playback_run(&playback, fd, BY_CONTAINER), 0);
	assert_int_equal(samples_of(&playback), 10);
	assert_contains(sketch_show(playback.sketch, view_profile_json), "\"lost\":{\"longer\":5}");
	array_free(&bytes);
	array_free(&records);
}

static void assert_file_refused(byte_list *bytes, const char *part)
{
	cleanup_fd int fd = memory_file(bytes->items, bytes->count);
	cleanup_playback struct playback playback;

	assert_true(playback_run(&playback, fd, BY_CONTAINER) < 0);
	assert_contains(playback.err.message, part);
	assert_true(playback.archive.parts.items->recording.unpacked.capacity <=
		    2 * (size_t)MAX_CHUNK_SIZE);
	array_free(bytes);
}

static byte_list zeros_in_chunks(size_t size, int count, uint32_t claimed_size)
{
	byte_list bytes = {}, zeros = {}, chunk = {};

	array_extend(&zeros, size);
	format_add_chunk(&chunk, CHUNK_DEFINITIONS, &zeros);

	struct chunk_header *header = (void *)chunk.items;

	header->size = claimed_size;
	header->header_crc = format_header_crc(header);
	format_add_header(&bytes);
	while (count--)
		memcpy(array_extend(&bytes, chunk.count), chunk.items, chunk.count);
	format_add_mark(&bytes, CHUNK_INTERVAL_END, 1);
	array_free(&zeros);
	array_free(&chunk);
	return bytes;
}

TEST(a_file_that_inflates_too_far_is_refused)
{
	byte_list large = zeros_in_chunks(16 << 20, 1, 16 << 20),
		  lying = zeros_in_chunks(16 << 20, 1, 4096);
	byte_list many = zeros_in_chunks(MAX_CHUNK_SIZE, 1000, MAX_CHUNK_SIZE);

	assert_file_refused(&large, "unpacks to more");
	assert_file_refused(&lying, "malformed");
	assert_file_refused(&many, "unpacks to more");
}

TEST(the_deepest_stacks_all_alike_are_not_taken_for_that)
{
	cleanup(studio_close) struct studio studio;
	cleanup_playback struct playback playback;
	struct sketch *sketch = studio_open(&studio, BY_CONTAINER);
	uint32_t frames[1024];

	frames[0] = sketch_frame(sketch, FRAME_USER, 0, 0, "descend");
	for (size_t i = 1; i < COUNT_OF(frames); i++)
		frames[i] = frames[0];
	studio.only_records = true;
	for (uint64_t i = 0; i < 6000; i++) {
		stream_begin(&sketch->stream, RECORD_SAMPLE, i * 10007,
			     &(struct sample_record){ .thread.target = 1 },
			     sizeof(struct sample_record));
		stream_add_bytes(&sketch->stream, frames, sizeof(frames));
		stream_end(&sketch->stream);
	}
	end_second(&studio, true);
	assert_true(studio.recorder.size * 500 > 6000 * sizeof(frames));
	assert_int_equal(playback_run(&playback, studio.recorder.fd, BY_CONTAINER), 0);
	assert_int_equal(samples_of(&playback), 6000);
}

static void end_code(struct studio *studio, uint32_t file, uint32_t frame)
{
	struct stream *stream = &studio->live->stream;

	stream_begin(stream, RECORD_CODE_ENDED, studio->seconds * NS_PER_SECOND,
		     &(struct code_ended_record){ file }, sizeof(struct code_ended_record));
	stream_add_bytes(stream, &frame, sizeof(frame));
	stream_end(stream);
}

TEST(a_window_keeps_its_names_and_its_size_as_containers_come_and_go)
{
	cleanup(studio_close) struct studio studio;
	cleanup_playback struct playback playback;
	struct sketch *sketch = studio_open(&studio, BY_CONTAINER);
	uint32_t lasting = sketch_frame(sketch, FRAME_USER, 0, 0, "lasting"),
		 asleep = sketch_frame(sketch, FRAME_USER, 0, 0, "asleep");
	uint64_t early_size = 0;

	studio.recorder.window.length_ns = 8 * NS_PER_SECOND;
	end_code(&studio, 0, asleep);
	for (int second = 1; second <= 120; second++) {
		cleanup_free char *name = must_format("job-%d-", second);
		uint32_t target = sketch_target(sketch, name), file = sketch_file(sketch, name, "");
		uint32_t frame = sketch_frame(sketch, FRAME_USER, file, 0, name);

		sketch_samples(sketch, 1,
			       (struct sketched_stack){ target, FRAMES(lasting, frame) });
		stream_begin(&sketch->stream, RECORD_WAIT, second * NS_PER_SECOND,
			     &(struct wait_record){ .sample.thread.target = 1,
						    .total_ns = NS_PER_SECOND },
			     sizeof(struct wait_record));
		stream_add_bytes(&sketch->stream, &asleep, sizeof(asleep));
		stream_end(&sketch->stream);
		end_code(&studio, file, frame);
		stream_put(&sketch->stream, RECORD_TARGET_STATE, second * NS_PER_SECOND,
			   (&(struct target_state_record){ target, TARGET_FORGOTTEN }));
		end_second(&studio, second == 120);
		early_size = second == 40 ? studio.recorder.size : early_size;
	}
	assert_true(studio.recorder.size < early_size * 11 / 10);
	assert_int_equal(playback_run(&playback, studio.recorder.fd, BY_CONTAINER), 0);
	assert_int_equal(seconds_of(&playback), 8);
	assert_in_range(playback.sketch->trace.code.frames.count, 10, 30);
	assert_contains(sketch_show(playback.sketch, view_profile_folded), ";lasting;job-113- 1\n");
	assert_lacks(playback.sketch->shown, "job-112-");
	assert_contains(sketch_show(playback.sketch, view_offcpu_folded), ";asleep 8000000\n");
}

TEST(a_recording_ends_cleanly_below_its_largest_size)
{
	for (uint64_t max_size = 2000; max_size < 4000; max_size += 97) {
		cleanup(studio_close) struct studio studio;
		cleanup_playback struct playback playback;
		struct sketch *sketch = studio_open(&studio, BY_CONTAINER);
		uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, "main");

		studio.recorder.max_size = max_size;
		while (!studio.recorder.is_full) {
			sketch_samples(sketch, 10, (struct sketched_stack){ FRAMES(frame) });
			end_second(&studio, false);
		}
		assert_in_range(lseek(studio.recorder.fd, 0, SEEK_END), max_size - 200, max_size);
		assert_int_equal(playback_run(&playback, studio.recorder.fd, BY_CONTAINER), 0);
		assert_string_equal(playback.warning.message, "");
		assert_int_equal(samples_of(&playback), (studio.seconds - 1) * 10);
	}
}

RUN_TESTS(cmocka_unit_test(the_same_records_give_the_same_output_live_or_replayed),
	  cmocka_unit_test(a_file_that_is_cut_anywhere_gives_its_whole_seconds_and_a_warning),
	  cmocka_unit_test(a_changed_byte_never_passes_unnoticed),
	  cmocka_unit_test(unknown_records_and_chunks_and_longer_bodies_are_passed_over),
	  cmocka_unit_test(a_file_that_inflates_too_far_is_refused),
	  cmocka_unit_test(the_deepest_stacks_all_alike_are_not_taken_for_that),
	  cmocka_unit_test(a_window_keeps_its_names_and_its_size_as_containers_come_and_go),
	  cmocka_unit_test(a_recording_ends_cleanly_below_its_largest_size))
