#include "tests/unit/sketch.h"

#include "base/clock.h"

static void consume(void *context, const struct record *record)
{
	struct sketch *sketch = context;
	/* Of its exact size, so that ASan sees a read past the end. */
	cleanup_free struct record *copy = memcpy(must(malloc(record->size)), record, record->size);

	sketch->progress = trace_apply(&sketch->trace, copy);
}

struct sketch *sketch_blank(void)
{
	struct sketch *sketch = must_new(struct sketch);

	sketch->stream = (struct stream){ .consume = consume, .consumer = sketch };
	return sketch;
}

struct sketch *sketch_new(const char *target_name)
{
	struct sketch *sketch = sketch_blank();
	struct start_record start = { .realtime_ns = 86400 * NS_PER_SECOND, .sample_hz = 100 };

	stream_put(&sketch->stream, RECORD_START, 0, &start);
	sketch_target(sketch, target_name);
	return sketch;
}

void sketch_free(struct sketch *sketch)
{
	trace_release(&sketch->trace);
	stream_release(&sketch->stream);
	free(sketch->shown);
	free(sketch);
}

uint32_t sketch_target(struct sketch *sketch, const char *name)
{
	struct target_record target = { .target = sketch->trace.last_number + 1 };

	stream_put(&sketch->stream, RECORD_TARGET, 0, &target, "0123456789abcdef", name, "runc");
	return target.target;
}

uint32_t sketch_file(struct sketch *sketch, const char *path, const char *build_id)
{
	struct file_record file = { .file = sketch->trace.code.files.count + 1 };

	stream_put(&sketch->stream, RECORD_FILE, 0, &file, path, build_id);
	return file.file;
}

uint32_t sketch_frame(struct sketch *sketch, enum frame_kind kind, uint32_t file, uint64_t offset,
		      const char *name)
{
	struct frame_record frame = {
		sketch->trace.code.frames.count + 1, file, offset, kind, 0, 0
	};

	stream_put(&sketch->stream, RECORD_FRAME, 0, &frame);
	if (name)
		stream_put(&sketch->stream, RECORD_NAME, 0, &(struct name_record){ frame.frame },
			   name);
	return frame.frame;
}

void sketch_samples(struct sketch *sketch, int count, struct sketched_stack stack)
{
	struct sample_record sample = { .thread.target = stack.target ?: 1,
					.end = stack.is_truncated ? STACK_NO_UNWIND_DATA
								  : STACK_WHOLE };
	const char *comm = stack.comm ?: "app";

	memcpy(sample.thread.comm, comm, strnlen(comm, sizeof(sample.thread.comm)));
	while (count--) {
		stream_begin(&sketch->stream, RECORD_SAMPLE, 0, &sample, sizeof(sample));
		stream_add_bytes(&sketch->stream, stack.frames, stack.depth * sizeof(uint32_t));
		stream_end(&sketch->stream);
	}
}

void sketch_source(struct sketch *sketch, uint32_t frame, const char *inlined, const char *path,
		   uint32_t line)
{
	struct source_record source = { frame, line };

	stream_put(&sketch->stream, RECORD_SOURCE, 0, &source, inlined, path);
}

void sketch_calls(struct sketch *sketch, const char *name, const char *error, uint64_t count,
		  uint64_t duration_ns)
{
	struct calls_record calls = { .thread.target = 1,
				      .first_bucket = bucket_of(duration_ns),
				      .total_ns = count * duration_ns,
				      .max_ns = duration_ns,
				      .counts = { count } };

	stream_put(&sketch->stream, RECORD_CALLS, 0, &calls, name, error);
}

void sketch_slow_call(struct sketch *sketch, const char *name, uint32_t frame)
{
	struct slow_call_record call = { .sample.thread.target = 1, .duration_ns = NS_PER_SECOND };

	memcpy(call.name, name, strnlen(name, sizeof(call.name)));
	memcpy(call.error, name, strnlen(name, sizeof(call.error)));
	stream_begin(&sketch->stream, RECORD_SLOW_CALL, 0, &call, sizeof(call));
	stream_add_bytes(&sketch->stream, &frame, sizeof(frame));
	stream_end(&sketch->stream);
}

void sketch_loss(struct sketch *sketch, const char *cause, uint64_t count)
{
	stream_put(&sketch->stream, RECORD_LOST, 0, &(struct lost_record){ count }, cause);
}

void sketch_end_interval(struct sketch *sketch, uint64_t time_ns)
{
	stream_put(&sketch->stream, RECORD_INTERVAL, time_ns, &(struct interval_record){});
}

const char *sketch_show(struct sketch *sketch, view_function *view)
{
	struct output output = { .command = "test", .unicode = true, .width = 80 };

	free(sketch->shown);
	output.file = must(open_memstream(&sketch->shown, &sketch->shown_size));
	if (!sketch->trace.is_last_interval)
		sketch_end_interval(sketch, 2 * NS_PER_SECOND);
	view(&sketch->trace, &output);
	fclose(output.file);
	return sketch->shown;
}
