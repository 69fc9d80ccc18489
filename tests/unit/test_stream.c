#include "stream/reader.h"
#include "stream/writer.h"
#include "tests/unit/unit.h"

static void keep(void *kept, const struct record *record)
{
	*(void **)kept = memcpy(must(malloc(record->size)), record, record->size);
}

static struct record *make(int type, size_t body_size, const char *tail, size_t tail_size)
{
	static const char zeros[256];
	struct record *record = NULL;
	cleanup(stream_release) struct stream stream = { .consume = keep, .consumer = &record };

	stream_begin(&stream, type, 0, zeros, body_size);
	stream_add_bytes(&stream, tail, tail_size);
	stream_end(&stream);
	return record;
}

static bool is_sound(int type, size_t body_size, const char *tail, size_t tail_size)
{
	cleanup_free struct record *record = make(type, body_size, tail, tail_size);

	return record_is_sound(record);
}

TEST(a_record_reads_back_as_it_was_written)
{
	cleanup_free struct record *record = NULL;
	cleanup(stream_release) struct stream stream = { .consume = keep, .consumer = &record };

	stream_put(&stream, RECORD_LOST, 1, &(struct lost_record){ 1 },
		   "an earlier, longer record");
	free(record);
	stream_put(&stream, RECORD_FILE, 42, &(struct file_record){ .file = 7 }, "one", NULL,
		   "three");

	assert_true(record_is_sound(record));
	assert_int_equal(record->type, RECORD_FILE);
	assert_int_equal(record->time_ns, 42);
	assert_int_equal(((const struct file_record *)record_body(record))->file, 7);
	assert_string_equal(record_string(record, 0), "one");
	assert_string_equal(record_string(record, 1), "");
	assert_string_equal(record_string(record, 2), "three");
	assert_string_equal(record_string(record, 3), "");
	assert_string_equal(record_string(record, 99), "");
}

TEST(a_newer_writer_may_grow_a_body_or_add_a_type)
{
	cleanup_free struct record *grown =
		make(RECORD_FILE, sizeof(struct file_record) + 16, "path", 5);

	assert_true(record_is_sound(grown));
	assert_string_equal(record_string(grown, 0), "path");
	assert_true(is_sound(RECORD_TYPE_END, 0, "xyz", 3));
}

TEST(no_known_type_is_sound_without_its_body)
{
	for (int type = RECORD_START; type < RECORD_TYPE_END; type++) {
		assert_true(is_sound(type, 256, NULL, 0));
		assert_false(
			record_is_sound(&(struct record){ sizeof(struct record), type, 0, 0 }));
	}
	assert_false(is_sound(RECORD_FILE, sizeof(struct file_record) + 1, NULL, 0));
}

TEST(a_body_of_the_first_release_reads_as_if_filled_with_zeros)
{
	struct {
		struct record header;
		struct sample_record sample;
		uint64_t total_ns, ended_and_open, facts;
		uint32_t frames[2];
	} old = { { sizeof(old), RECORD_WAIT, offsetof(struct wait_record, open_ns), 9 },
		  .total_ns = 5,
		  .facts = 6,
		  .frames = { 7, 8 } };
	cleanup(stream_release) struct stream stream = {};
	size_t size;

	assert_true(record_is_sound(&old.header));

	const struct record *wide = stream_widen(&stream, &old.header);
	const struct wait_record *wait = record_body(wide);

	assert_true(record_is_sound(wide));
	assert_true(wait->total_ns == 5 && wait->facts == 6 && !wait->open_ns);
	assert_int_equal(record_extras(wide).thread_start_ns, 0);
	assert_memory_equal(record_tail(wide, &size), old.frames, sizeof(old.frames));
	assert_int_equal(size, sizeof(old.frames));
	old.header.body_size -= 8;
	assert_false(record_is_sound(&old.header));
}

TEST(extras_are_found_behind_a_body_of_any_length)
{
	static const char zeros[512];
	cleanup(stream_release) struct stream stream = { .consume = keep };

	for (size_t size = sizeof(struct count_record); size <= sizeof(zeros); size += 8) {
		cleanup_free struct record *record = NULL;

		stream.consumer = &record;
		stream_begin_with(&stream, (struct record_extras){ 42 }, RECORD_COUNT, 0, zeros,
				  size);
		stream_end(&stream);
		assert_true(record_is_sound(record));
		assert_int_equal(record_own_size(record), size);
		assert_int_equal(record_extras(record).thread_start_ns, 42);
	}
}

TEST(an_unknown_type_is_withheld_from_clients_and_so_are_command_lines)
{
	assert_int_equal(record_traits_of(RECORD_TYPE_END)->redaction, REDACT_ALL);
	assert_int_equal(record_traits_of(RECORD_COMMAND_LINE)->redaction, REDACT_ALL);
	assert_int_equal((struct record_traits){}.redaction, REDACT_ALL);
}

TEST(a_tail_holds_whole_strings_or_whole_numbers)
{
	assert_false(is_sound(RECORD_FILE, sizeof(struct file_record), "path", 4));
	assert_true(is_sound(RECORD_SAMPLE, sizeof(struct sample_record), "12345678", 8));
	assert_false(is_sound(RECORD_SAMPLE, sizeof(struct sample_record), "123456", 6));
}

TEST(a_size_that_contradicts_the_header_is_unsound)
{
	struct record header = { .type = RECORD_FILE, .body_size = sizeof(struct file_record) };

	for (; header.size < sizeof(header) + header.body_size; header.size++)
		assert_false(record_is_sound(&header));
	header.size = RECORD_MAX_SIZE + 1;
	assert_false(record_is_sound(&header));
}

RUN_TESTS(cmocka_unit_test(a_record_reads_back_as_it_was_written),
	  cmocka_unit_test(a_newer_writer_may_grow_a_body_or_add_a_type),
	  cmocka_unit_test(no_known_type_is_sound_without_its_body),
	  cmocka_unit_test(a_body_of_the_first_release_reads_as_if_filled_with_zeros),
	  cmocka_unit_test(extras_are_found_behind_a_body_of_any_length),
	  cmocka_unit_test(an_unknown_type_is_withheld_from_clients_and_so_are_command_lines),
	  cmocka_unit_test(a_tail_holds_whole_strings_or_whole_numbers),
	  cmocka_unit_test(a_size_that_contradicts_the_header_is_unsound))
