/* Writes the seed of fuzz_records: a trace with a record of each type. */
#include <sys/param.h>

#include "base/clock.h"
#include "tests/unit/sketch.h"

static struct stream to_model;

static void write_record(void *sketch, const struct record *record)
{
	static const char padding[8];

	to_model.consume(sketch, record);
	fwrite(record, 1, record->size, stdout);
	fwrite(padding, 1, roundup(record->size, 8) - record->size, stdout);
}

int main(void)
{
	cleanup_sketch struct sketch *sketch = sketch_new("first");
	struct stream *stream = &sketch->stream;

	to_model = *stream;
	stream->consume = write_record;
	stream_put(stream, RECORD_CONTENTS, 0, &(struct contents_record){}, "why");
	stream_put(stream, RECORD_FILTERS, 0, &(struct filters_record){}, "comm", HOSTILE);
	stream_put(stream, RECORD_START, 0,
		   (&(struct start_record){ .realtime_ns = 1, .sample_hz = 99 }));
	sketch_end_interval(sketch, NS_PER_SECOND);

	uint32_t second = sketch_target(sketch, HOSTILE);
	uint32_t file = sketch_file(sketch, "/bin/app", "abcd");
	uint32_t named = sketch_frame(sketch, FRAME_USER, file, 16, "main");
	uint32_t unnamed = sketch_frame(sketch, FRAME_USER, file, 32, NULL);
	uint32_t kernel = sketch_frame(sketch, FRAME_KERNEL, 0, 0, HOSTILE);
	struct open_call_record open = { { .target = 1, .pid = 2, .tid = 3, .comm = "app" },
					 .age_ns = NS_PER_SECOND };

	sketch_source(sketch, named, NULL, "app.c", 10);
	sketch_source(sketch, named, "inlined", "app.h", 20);
	sketch_samples(sketch, 2, (struct sketched_stack){ FRAMES(named, unnamed, kernel) });
	sketch_samples(sketch, 1, (struct sketched_stack){ second, "db", true, FRAMES(unnamed) });
	sketch_calls(sketch, "read", NULL, 100, 1000);
	sketch_calls(sketch, "read", "EAGAIN", 3, NS_PER_MS);
	sketch_slow_call(sketch, "fsync", named);
	sketch_loss(sketch, "ring_full", 1);
	stream_put(stream, RECORD_OPEN_CALL, 0, &open, "flock");
	stream_put(stream, RECORD_BLOCK_IO, 0,
		   (&(struct block_io_record){ { .target = 1 }, .bytes = 512, .counts = { 1 } }),
		   "vda");
	stream_put(stream, RECORD_OPEN_REQUEST, 0,
		   (&(struct open_request_record){ { .target = 1 }, NS_PER_MS, 512, BLOCK_WRITE }),
		   "vda");
	stream_put(stream, RECORD_COUNTER, 0, (&(struct counter_record){ 1, true, false }),
		   "cycles");
	stream_put(stream, RECORD_COUNT, 0, (&(struct count_record){ open.thread, 1, 50, 4, 2 }));
	for (uint32_t kind = 0; kind < TIME_KIND_COUNT; kind++)
		stream_put(stream, RECORD_TIME, 0,
			   (&(struct time_record){ open.thread, kind, .total_ns = NS_PER_SECOND,
						   .counts = { 1 } }),
			   HOSTILE, "pod");
	for (int kind = 0; kind < LIMIT_KIND_COUNT; kind++)
		stream_put(stream, RECORD_LIMIT, 0,
			   (&(struct limit_record){ 1, kind, true, 500000, 10, 9, NS_PER_SECOND,
						    1 << 20, true }),
			   HOSTILE);
	stream_begin(stream, RECORD_WAIT, 0,
		     &(struct wait_record){ { .thread = open.thread },
					    NS_PER_SECOND,
					    1,
					    1,
					    WAIT_FOR_IO,
					    NS_PER_SECOND },
		     sizeof(struct wait_record));
	stream_add_bytes(stream, &kernel, sizeof(kernel));
	stream_end(stream);
	for (uint32_t kind = 0; kind < PARTY_KIND_COUNT; kind++) {
		struct link_record link = { .waiter.thread = open.thread,
					    .facts = WAIT_IN_FUTEX | WAIT_FUTEX_PRIORITY_LOCK,
					    .waiter_depth = 1,
					    .party_depth = 1,
					    .party = { kind, 1, open.thread.tid, 0, "holder",
						       HOSTILE },
					    .total_ns = NS_PER_SECOND,
					    .count = 5,
					    .held_ns = NS_PER_SECOND,
					    .meanwhile_ns = NS_PER_SECOND };

		stream_begin(stream, kind % 2 ? RECORD_WAKE : RECORD_LOCK_OWNER, 0, &link,
			     sizeof(link));
		stream_add_bytes(stream, (uint32_t[]){ kernel, kernel, kernel },
				 3 * sizeof(kernel));
		stream_end(stream);
	}
	stream_begin(stream, RECORD_GOROUTINES, 0,
		     &(struct goroutines_record){ { .thread = open.thread }, NS_PER_SECOND, 9, 1 },
		     sizeof(struct goroutines_record));
	stream_add_bytes(stream, &kernel, sizeof(kernel));
	stream_end(stream);
	for (uint32_t kind = 0; kind < EXIT_KIND_COUNT; kind++)
		stream_put(stream, RECORD_EXITS, 0,
			   (&(struct exits_record){ open.thread, kind, 9, NS_PER_SECOND,
						    NS_PER_SECOND }));
	stream_put(stream, RECORD_BAD_CLOSE, 0, (&(struct bad_close_record){ open.thread, 20000 }));
	stream_put(stream, RECORD_BEHIND_OWN, 0, (&(struct behind_own_record){ open.thread, 5 }));
	stream_put(stream, RECORD_COMMAND_LINE, 0,
		   (&(struct command_line_record){ open.thread, 1 }), "app", HOSTILE);
	for (int is_listener = 0; is_listener < 2; is_listener++) {
		struct record_endpoint at = { PROTOCOL_TCP, is_listener, 80 };

		for (int kind = 0; kind < EXCHANGE_KIND_COUNT; kind++)
			stream_put(stream, RECORD_EXCHANGES, 0,
				   (&(struct exchanges_record){ open.thread, at, kind,
								bucket_of(NS_PER_SECOND), 1, 2,
								NS_PER_SECOND, .counts = { 9 } }),
				   "::1", HOSTILE, HOSTILE, "pod", "EPIPE");
		stream_put(stream, RECORD_NET_TOTALS, 0,
			   (&(struct net_totals_record){
				   open.thread, at,
				   .totals = { 1, 2, NS_PER_SECOND,
					       [NET_FOR_REQUESTS_NS] = NS_PER_SECOND } }),
			   "::1");
		stream_put(stream, RECORD_LISTENER, 0,
			   (&(struct listener_record){ open.thread, at, 1, 2, 3, 4 }), "::1");
		stream_put(stream, RECORD_SLOW_EXCHANGE, 0,
			   (&(struct slow_exchange_record){ open.thread, at, 0, 5 }), "::1");
		stream_put(stream, RECORD_DNS, 0,
			   (&(struct dns_record){ open.thread, at, is_listener, NS_PER_SECOND }),
			   "::1", "", "", "", "NXDOMAIN", HOSTILE);
	}
	stream_put(stream, RECORD_MOVE, 0, &(struct move_record){ .thread = open.thread });
	stream_put(stream, RECORD_ADVICE, 0, &(struct advice_record){ .target = 1 }, "Advice.");
	stream_put(stream, RECORD_SAMPLES_TAKEN, 0, &(struct samples_taken_record){ 4 });
	stream_put(stream, RECORD_TARGET_STATE, 0,
		   (&(struct target_state_record){ second, TARGET_ENDED }));
	return fflush(stdout) != 0;
}
