#include "tests/unit/studio.h"

#include "base/clock.h"
#include "tests/unit/unit.h"

static void tee_record(void *context, const struct record *record)
{
	struct studio *studio = context;
	struct error err;

	if (!studio->only_records)
		studio->to_model.consume(studio->live, record);
	assert_int_equal(recorder_add(&studio->recorder, record, &err), 0);
	if (studio->folder)
		assert_int_equal(folder_add(studio->folder, record, &err), 0);
}

struct sketch *studio_open_at(struct studio *studio, enum grouping by, struct folder *folder,
			      uint64_t realtime_ns)
{
	*studio = (struct studio){ .live = sketch_blank(),
				   .folder = folder,
				   .path = "/tmp/recording-XXXXXX" };
	studio->recorder = (struct recorder){ .fd = mkstemp(studio->path), .path = studio->path };
	studio->live->trace.groups.by = by;
	studio->to_model = studio->live->stream;
	studio->live->stream = (struct stream){ .consume = tee_record, .consumer = studio };
	stream_put(&studio->live->stream, RECORD_CONTENTS, 0, &(struct contents_record){}, "why");
	stream_put(&studio->live->stream, RECORD_START, 0,
		   (&(struct start_record){ .realtime_ns = realtime_ns, .sample_hz = 100 }));
	sketch_target(studio->live, "web");
	return studio->live;
}

struct sketch *studio_open(struct studio *studio, enum grouping by)
{
	return studio_open_at(studio, by, NULL, 0);
}

void studio_close(struct studio *studio)
{
	unlink(studio->path);
	close(studio->recorder.fd);
	recorder_release(&studio->recorder);
	sketch_free(studio->live);
}

/* Only the recording has the steps before the last. */
void end_second(struct studio *studio, bool is_last)
{
	studio->only_records = !is_last;
	stream_put(&studio->live->stream, RECORD_INTERVAL, ++studio->seconds * NS_PER_SECOND,
		   &(struct interval_record){ is_last });
	studio->only_records = false;
}

void put_with_frames(struct sketch *sketch, enum record_type type, const void *body, size_t size,
		     uint64_t time_ns)
{
	stream_begin(&sketch->stream, type, time_ns, body, size);
	for (uint64_t depth = random_below(6) + 1; depth; depth--)
		stream_add_bytes(&sketch->stream,
				 &(uint32_t){ random_below(sketch->trace.code.frames.count) + 1 },
				 sizeof(uint32_t));
	stream_end(&sketch->stream);
}

static struct record_thread random_thread(const struct sketch *sketch)
{
	uint32_t tid = random_below(4) + 1;

	return (struct record_thread){ random_below(sketch->trace.last_number) + 1,
				       tid / 2 + 1,
				       tid,
				       tid,
				       .comm = "app",
				       .process_comm = "app" };
}

void put_random_second(struct studio *studio)
{
	struct sketch *sketch = studio->live;
	cleanup_free char *name = must_format("name-%d", (int)random_below(30));
	cleanup_free char *path = must_format("file-%zu", sketch->trace.code.files.count);

	if (!random_below(3))
		sketch_target(sketch, name);
	sketch_frame(sketch, random_below(3), sketch_file(sketch, path, "abcd"), random_below(99),
		     random_below(4) ? name : NULL);
	sketch_loss(sketch, "ring_full", 1);
	for (int i = 0; i < 20; i++) {
		struct sample_record sample = { .thread = random_thread(sketch) };
		uint64_t ns = random_below(NS_PER_SECOND);

		put_with_frames(sketch, RECORD_SAMPLE, &sample, sizeof(sample), ns);
		put_with_frames(sketch, RECORD_WAIT,
				&(struct wait_record){ sample, ns, 1, 0, random_below(4), 0 },
				sizeof(struct wait_record), ns);
		stream_put(&sketch->stream, RECORD_CALLS, 0,
			   (&(struct calls_record){
				   sample.thread, 16 * random_below(9), 0, ns, ns, { 1, i } }),
			   name, "");
		stream_put(&sketch->stream, RECORD_TIME, 0,
			   (&(struct time_record){
				   sample.thread, random_below(TIME_THREAD), 0, ns, ns, { 1 } }));
		(void)sketch_put(
			sketch, RECORD_BLOCK_IO,
			(&(struct block_io_record){ sample.thread, .bytes = ns, .counts = { 1 } }),
			"vda");
	}
}

/* A live run has these only at its end. */
void put_snapshots(struct studio *studio, bool is_last)
{
	struct sketch *sketch = studio->live;
	struct record_thread thread = random_thread(sketch);

	studio->only_records = !is_last;
	stream_put(&sketch->stream, RECORD_OPEN_CALL, 0,
		   (&(struct open_call_record){ thread, NS_PER_SECOND, false, false }), "flock");
	stream_put(&sketch->stream, RECORD_OPEN_REQUEST, 0,
		   (&(struct open_request_record){ thread, NS_PER_SECOND, 512, BLOCK_READ }),
		   "vda");
	stream_put(&sketch->stream, RECORD_TIME, 0,
		   (&(struct time_record){ thread, TIME_THREAD, .counts = { 1 } }));
	stream_put(&sketch->stream, RECORD_ADVICE, 0,
		   (&(struct advice_record){ 1, ADVICE_ON_PROCESS, 7 }), "");
	stream_put(&sketch->stream, RECORD_ADVICE, 0,
		   (&(struct advice_record){ 1, ADVICE_ON_PROCESS, 7 }),
		   is_last ? "New." : "Outdated.");
	studio->only_records = false;
}
