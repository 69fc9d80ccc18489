#include <fcntl.h>
#include <ftw.h>

#include "base/clock.h"
#include "base/file.h"
#include "tests/unit/studio.h"
#include "tests/unit/unit.h"

#define START_NS (1800000000 * NS_PER_SECOND)

struct bed {
	char path[32];
	struct folder folder;
	struct studio studio;
};

static void refuse_notice(const char *sentence)
{
	fail_msg("%s", sentence);
}

/* A segment lasts a tenth of what is kept. */
static struct sketch *start_recorder(struct bed *bed, enum grouping by, uint64_t keep_seconds,
				     uint64_t max_size, uint64_t start_ns)
{
	struct error err;

	if (!*bed->path)
		assert_non_null(mkdtemp(strcpy(bed->path, "/tmp/folder-XXXXXX")));
	bed->folder = (struct folder){
		bed->path,  keep_seconds * NS_PER_SECOND,   max_size, refuse_notice, .fd = -1,
		.file = -1, .step.keeps_times = by > BY_POD
	};
	assert_int_equal(folder_open(&bed->folder, &err), 0);
	return studio_open_at(&bed->studio, by, &bed->folder, start_ns);
}

static void stop_recorder(struct bed *bed)
{
	folder_close(&bed->folder);
	studio_close(&bed->studio);
}

static int remove_one(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status;
	(void)type;
	(void)place;
	return remove(path);
}

static void clear_bed(struct bed *bed)
{
	stop_recorder(bed);
	nftw(bed->path, remove_one, 4, FTW_DEPTH);
}

static const struct trace *play(struct playback *playback, const char *path, enum grouping by)
{
	cleanup_fd int fd = file_open(O_RDONLY, "%s", path);

	assert_int_equal(playback_run(playback, fd, by), 0);
	assert_string_equal(playback->warning.message, "");
	return &playback->sketch->trace;
}

static void record_samples(struct bed *bed, uint32_t frame, int seconds)
{
	while (seconds--) {
		sketch_samples(bed->studio.live, 10, (struct sketched_stack){ FRAMES(frame) });
		end_second(&bed->studio, false);
	}
}

TEST(many_segments_give_the_same_output_as_the_live_run)
{
	static view_function *const views[] = { view_profile_text, view_offcpu_text,
						view_syscalls_json, view_runq_json,
						view_block_json };

	for (int round = 0; round < 10; round++) {
		cleanup(clear_bed) struct bed bed = {};
		cleanup_playback struct playback playback;
		enum grouping by = round % (BY_CGROUP_NAMESPACE + 1);

		start_recorder(&bed, by, 20, UINT64_MAX, START_NS);
		for (uint64_t left = random_below(8) + 5; left--;) {
			put_random_second(&bed.studio);
			put_random_second(&bed.studio);
			put_snapshots(&bed.studio, !left);
			end_second(&bed.studio, !left);
		}
		assert_true(bed.folder.files.count >= 3);
		play(&playback, bed.path, by);
		for (size_t i = 0; i < COUNT_OF(views); i++)
			assert_string_equal(sketch_show(playback.sketch, views[i]),
					    sketch_show(bed.studio.live, views[i]));
	}
}

TEST(each_segment_stands_alone_and_has_only_the_code_that_it_uses)
{
	cleanup(clear_bed) struct bed bed = {};
	struct sketch *sketch = start_recorder(&bed, BY_CONTAINER, 20, UINT64_MAX, START_NS);
	uint32_t file = sketch_file(sketch, "/bin/app", "abcd");
	uint32_t frames[] = { sketch_frame(sketch, FRAME_USER, file, 1, "early"),
			      sketch_frame(sketch, FRAME_USER, file, 2, "late") };

	record_samples(&bed, frames[0], 2);
	record_samples(&bed, frames[1], 2);
	assert_int_equal(bed.folder.files.count, 2);
	for (size_t i = 0; i < COUNT_OF(frames); i++) {
		cleanup_playback struct playback playback;
		cleanup_free char *path =
			must_format("%s/%s", bed.path, bed.folder.files.items[i].name);
		cleanup_fd int fd = file_open(O_RDONLY, "%s", path);

		assert_int_equal(playback_run(&playback, fd, BY_CONTAINER), 0);
		assert_contains(sketch_show(playback.sketch, view_profile_folded),
				i ? ";late 20\n" : ";early 20\n");
		assert_int_equal(trace_range(&playback.sketch->trace).from_ns,
				 START_NS + 2 * i * NS_PER_SECOND);
		/* With the one that stands for unknown frames. */
		assert_int_equal(playback.sketch->trace.code.frames.count, 2);
	}
}

TEST(a_second_run_goes_on_with_the_same_target_and_stacks_after_a_gap)
{
	cleanup(clear_bed) struct bed bed = {};
	cleanup_playback struct playback playback;

	for (uint64_t run = 0; run < 2; run++) {
		if (run)
			stop_recorder(&bed);

		struct sketch *sketch = start_recorder(&bed, BY_CONTAINER, 1000, UINT64_MAX,
						       START_NS + run * 60 * NS_PER_SECOND);

		if (run)
			sketch_frame(sketch, FRAME_USER, 0, 0, "moves_the_numbers");
		record_samples(&bed, sketch_frame(sketch, FRAME_USER, 0, 0, "main"), 5);
	}

	const struct trace *trace = play(&playback, bed.path, BY_CONTAINER);

	assert_int_equal(trace->targets.count, 1);
	assert_int_equal(trace->targets.items[0]->restarts, 0);
	assert_int_equal(trace->targets.items[0]->state, TARGET_RUNNING);
	assert_int_equal(table_count(&trace->targets.items[0]->profile.stacks), 1);
	assert_int_equal(trace->targets.items[0]->profile.samples, 100);
	assert_int_equal(trace->to_ns - trace->from_ns, 10 * NS_PER_SECOND);
	assert_int_equal(trace_range(trace).to_ns, START_NS + 65 * NS_PER_SECOND);
	assert_contains(
		sketch_show(playback.sketch, view_profile_json),
		"\"gaps\":[{\"start\":\"2027-01-15T08:00:05.000000Z\",\"duration_ns\":55000000000}]");
}

TEST(age_drops_whole_segments_and_leaves_at_least_what_is_to_be_kept)
{
	cleanup(clear_bed) struct bed bed = {};
	uint32_t frame = sketch_frame(start_recorder(&bed, BY_CONTAINER, 20, UINT64_MAX, START_NS),
				      FRAME_USER, 0, 0, "main");

	record_samples(&bed, frame, 20);
	for (int second = 0; second < 15; second++) {
		cleanup_playback struct playback playback;

		record_samples(&bed, frame, 1);
		assert_in_range(
			play(&playback, bed.path, BY_CONTAINER)->targets.items[0]->profile.samples,
			200, 220);
	}
}

TEST(a_segment_stays_though_the_name_of_the_next_rounds_its_start_down)
{
	cleanup(clear_bed) struct bed bed = {};
	struct sketch *sketch =
		start_recorder(&bed, BY_CONTAINER, 20, UINT64_MAX, START_NS + NS_PER_MS / 2);
	uint32_t frame = sketch_frame(sketch, FRAME_USER, 0, 0, "main");

	bed.folder.keep_ns += NS_PER_MS / 4;
	record_samples(&bed, frame, 20);
	for (int second = 0; second < 6; second++) {
		cleanup_playback struct playback playback;

		record_samples(&bed, frame, 1);

		const struct trace *trace = play(&playback, bed.path, BY_CONTAINER);

		assert_true(trace->to_ns - trace->from_ns >= bed.folder.keep_ns);
	}
}

TEST(the_folder_never_passes_its_size_and_uses_most_of_it)
{
	cleanup(clear_bed) struct bed bed = {};
	segment_list files = {};
	uint64_t size = 0;

	start_recorder(&bed, BY_CONTAINER, 100000, 200000, START_NS);
	for (int second = 0; second < 120; second++) {
		put_random_second(&bed.studio);
		end_second(&bed.studio, false);
		assert_int_equal(segments_list(bed.folder.fd, &files), 0);
		size = 0;
		array_for_each(file, &files)
			size += file->size;
		assert_true(size <= 200000);
	}
	assert_true(size > 160000 && files.items->start_ns > START_NS);
	array_free(&files);
}

TEST(what_has_ended_is_forgotten_so_that_memory_stays_flat)
{
	cleanup(clear_bed) struct bed bed = {};
	struct sketch *sketch = start_recorder(&bed, BY_CONTAINER, 20, UINT64_MAX, START_NS);

	for (uint64_t second = 0; second < 100; second++) {
		uint32_t target = sketch_target(sketch, "job"),
			 file = sketch_file(sketch, "/bin/job", "abcd");
		uint32_t frame = sketch_frame(sketch, FRAME_USER, file, 1, "main");

		sketch_samples(sketch, 1,
			       (struct sketched_stack){ .target = target, FRAMES(frame) });
		stream_put(&sketch->stream, RECORD_TARGET_STATE, second * NS_PER_SECOND,
			   (&(struct target_state_record){ target, TARGET_FORGOTTEN }));
		stream_begin(&sketch->stream, RECORD_CODE_ENDED, second * NS_PER_SECOND,
			     &(struct code_ended_record){ file }, sizeof(struct code_ended_record));
		stream_add_bytes(&sketch->stream, &frame, sizeof(frame));
		stream_end(&sketch->stream);
		end_second(&bed.studio, false);
	}
	for (int subject = SUBJECT_TARGET; subject <= SUBJECT_FRAME; subject++)
		assert_in_range(table_count(&bed.folder.definitions.by_number[subject]), 15, 20);
}

TEST(a_later_segment_knows_who_has_ended_and_the_advice_on_who_has_restarted)
{
	cleanup(clear_bed) struct bed bed = {};
	cleanup_playback struct playback playback;
	struct sketch *sketch = start_recorder(&bed, BY_CONTAINER, 20, UINT64_MAX, START_NS);
	uint32_t job = sketch_target(sketch, "job");

	(void)sketch_put(sketch, RECORD_ADVICE, &(struct advice_record){ .target = 1 },
			 "Mind this.");
	(void)sketch_put(sketch, RECORD_TARGET, &(struct target_record){ .target = 1 }, "id",
			 "web");
	(void)sketch_put(sketch, RECORD_ADVICE, &(struct advice_record){ .target = 1 },
			 "Mind this.");
	(void)sketch_put(sketch, RECORD_TARGET_STATE,
			 (&(struct target_state_record){ job, TARGET_ENDED }));
	(void)sketch_put(sketch, RECORD_TARGET_STATE,
			 (&(struct target_state_record){ job, TARGET_FORGOTTEN }));
	record_samples(&bed, sketch_frame(sketch, FRAME_USER, 0, 0, "main"), 3);

	cleanup_free char *path = must_format("%s/%s", bed.path, bed.folder.files.items[1].name);
	cleanup_fd int fd = file_open(O_RDONLY, "%s", path);

	assert_int_equal(playback_run(&playback, fd, BY_CONTAINER), 0);
	assert_non_null(target_advice(trace_source(&playback.sketch->trace, 1), "Mind this."));
	assert_int_equal(trace_source(&playback.sketch->trace, job)->state, TARGET_ENDED);
}

TEST(two_runs_at_one_time_by_the_clock_get_a_warning)
{
	cleanup(clear_bed) struct bed bed = {};
	cleanup_playback struct playback playback;

	for (uint64_t run = 0; run < 2; run++) {
		if (run)
			stop_recorder(&bed);
		start_recorder(&bed, BY_CONTAINER, 1000, UINT64_MAX,
			       START_NS - run * NS_PER_SECOND);
		record_samples(&bed, sketch_frame(bed.studio.live, FRAME_USER, 0, 0, "main"), 3);
	}
	assert_int_equal(playback_run(&playback, bed.folder.fd, BY_CONTAINER), 0);
	assert_contains(playback.warning.message, "the clock was set back");
}

RUN_TESTS(cmocka_unit_test(a_later_segment_knows_who_has_ended_and_the_advice_on_who_has_restarted),
	  cmocka_unit_test(two_runs_at_one_time_by_the_clock_get_a_warning),
	  cmocka_unit_test(many_segments_give_the_same_output_as_the_live_run),
	  cmocka_unit_test(each_segment_stands_alone_and_has_only_the_code_that_it_uses),
	  cmocka_unit_test(a_second_run_goes_on_with_the_same_target_and_stacks_after_a_gap),
	  cmocka_unit_test(age_drops_whole_segments_and_leaves_at_least_what_is_to_be_kept),
	  cmocka_unit_test(a_segment_stays_though_the_name_of_the_next_rounds_its_start_down),
	  cmocka_unit_test(the_folder_never_passes_its_size_and_uses_most_of_it),
	  cmocka_unit_test(what_has_ended_is_forgotten_so_that_memory_stays_flat))
