#include <inttypes.h>
#include <sys/mman.h>

#include "symbols/demangle.h"
#include "symbols/perf_map.h"
#include "tests/unit/unit.h"

struct fixture {
	int fd;
	struct perf_map *map;
	struct perf_map_changes changes;
};

static void release(struct fixture *fixture)
{
	perf_map_free(fixture->map);
	close(fixture->fd);
}

#define FIXTURE(name)                                                          \
	cleanup(release) struct fixture name = { .fd = memfd_create("map", 0), \
						 .map = perf_map_new() }

static void append(struct fixture *fixture, const char *text)
{
	lseek(fixture->fd, 0, SEEK_END);
	assert_int_equal(write(fixture->fd, text, strlen(text)), strlen(text));
	perf_map_read(fixture->map, fixture->fd, PERF_MAP_GROWING, &fixture->changes);
}

static void rewrite(struct fixture *fixture, const char *text)
{
	assert_int_equal(ftruncate(fixture->fd, 0), 0);
	append(fixture, text);
}

static void rest(struct fixture *fixture)
{
	perf_map_read(fixture->map, fixture->fd, PERF_MAP_AT_REST, &fixture->changes);
}

static const char *name_at(const struct fixture *fixture, uint64_t address)
{
	uint64_t start;

	return perf_map_find(fixture->map, address, &start) ?: "-";
}

TEST(a_line_names_its_range_and_no_more)
{
	FIXTURE(file);

	append(&file, "1000 10 JS:*first a.js:1\n0x2000 0X1F second\r\n  3000\t8  third \n");
	assert_string_equal(name_at(&file, 0xfff), "-");
	assert_string_equal(name_at(&file, 0x1000), "JS:*first a.js:1");
	assert_string_equal(name_at(&file, 0x100f), "JS:*first a.js:1");
	assert_string_equal(name_at(&file, 0x1010), "-");
	assert_string_equal(name_at(&file, 0x201e), "second");
	assert_string_equal(name_at(&file, 0x3000), "third");
	assert_string_equal(name_at(&file, UINT64_MAX), "-");
}

TEST(a_malformed_line_is_skipped)
{
	FIXTURE(file);

	append(&file, "1000 10 kept\n\n# note\n1000\n1000 -1 a\n1000 0 b\n1000 10x c\n1000,10,d\n"
		      "1000 ffffffffffffffff e\n1000 10000000000000010 f\n2000 10 last\n");
	assert_string_equal(name_at(&file, 0x1000), "kept");
	assert_string_equal(name_at(&file, 0x2000), "last");
}

TEST(half_a_line_waits_for_its_end)
{
	FIXTURE(file);

	append(&file, "1000 10 ha");
	assert_string_equal(name_at(&file, 0x1000), "-");
	append(&file, "lf\n");
	assert_string_equal(name_at(&file, 0x1000), "half");
	assert_false(file.changes.is_rewritten);
}

TEST(a_byte_order_mark_is_passed_over)
{
	FIXTURE(file);

	append(&file, "\uFEFF1000 10 first\n\uFEFF2000 10 of a second file\n");
	assert_string_equal(name_at(&file, 0x1000), "first");
	assert_string_equal(name_at(&file, 0x2000), "of a second file");
}

TEST(a_last_line_needs_no_newline_once_the_file_rests)
{
	FIXTURE(file);

	append(&file, "1000 10 old\n1000 10 la");
	assert_string_equal(name_at(&file, 0x1000), "-");
	assert_true(file.changes.awaits_rest);
	rest(&file);
	assert_string_equal(name_at(&file, 0x1000), "la");
	assert_int_equal(file.changes.reused.count, 0);
	append(&file, "st\n");
	assert_string_equal(name_at(&file, 0x1000), "last");
	assert_int_equal(file.changes.continued.start, 0x1000);
	assert_int_equal(file.changes.reused.count, 0);
}

TEST(a_last_line_with_no_newline_goes_when_the_file_is_rewritten)
{
	FIXTURE(file);

	append(&file, "1000 10 old");
	rest(&file);
	assert_string_equal(name_at(&file, 0x1000), "old");
	rewrite(&file, "2000 10 longer\n");
	assert_string_equal(name_at(&file, 0x1000), "-");
}

TEST(a_line_that_a_write_buffer_has_cut_names_nothing)
{
	FIXTURE(file);
	cleanup_free char *text = must_format("%4085s\n1000 10 ha", "");

	append(&file, text);
	rest(&file);
	assert_string_equal(name_at(&file, 0x1000), "-");
}

TEST(a_line_ends_all_of_each_entry_that_it_overlaps)
{
	FIXTURE(file);

	append(&file, "1000 100 old\n1100 100 neighbour\n");
	append(&file, "1100 100 neighbour\n1080 10 new\n");
	assert_string_equal(name_at(&file, 0x1000), "-");
	assert_string_equal(name_at(&file, 0x1080), "new");
	assert_true(range_set_has(&file.changes.reused, 0x1000));
	assert_false(range_set_has(&file.changes.reused, 0x1100));
}

TEST(a_rewritten_file_keeps_only_what_it_says_again)
{
	FIXTURE(file);

	append(&file, "1000 10 same\n2000 10 moved\n3000 10 freed\n");
	rewrite(&file, "1000 10 same\n2000 10 other\n4000 10 added\n");
	assert_true(file.changes.is_rewritten);
	assert_string_equal(name_at(&file, 0x1000), "same");
	assert_string_equal(name_at(&file, 0x2000), "other");
	assert_string_equal(name_at(&file, 0x3000), "-");
	assert_int_equal(file.changes.contradicted.count, 1);
	assert_true(range_set_has(&file.changes.contradicted, 0x2000));
}

TEST(stale_lines_stay_skipped_when_more_are_appended)
{
	FIXTURE(file);

	dprintf(file.fd, "1000 10 earlier process\n");
	perf_map_read(file.map, file.fd, PERF_MAP_STALE, &file.changes);
	append(&file, "2000 10 this process\n");
	assert_string_equal(name_at(&file, 0x1000), "-");
	assert_string_equal(name_at(&file, 0x2000), "this process");
}

TEST(a_long_name_is_cut_and_still_ends_what_it_overlaps)
{
	FIXTURE(file);
	cleanup_free char *text = must_format("1000 10 old\n1000 10 %0200000d 2000 10 inside\n", 0);

	append(&file, text);
	append(&file, "3000 10 after\n");
	assert_int_equal(strlen(name_at(&file, 0x1000)), MAX_NAME_LENGTH);
	assert_string_equal(name_at(&file, 0x2000), "-");
	assert_string_equal(name_at(&file, 0x3000), "after");
}

TEST(what_precedes_too_much_text_is_forgotten)
{
	FIXTURE(file);

	append(&file, "1000 10 early\n");
	assert_false(file.changes.is_too_large);
	assert_int_equal(ftruncate(file.fd, MAX_PERF_MAP_READ + 100), 0);
	append(&file, "\n2000 10 late\n");
	assert_string_equal(name_at(&file, 0x1000), "-");
	assert_true(range_set_has(&file.changes.reused, 0x1000));
	assert_string_equal(name_at(&file, 0x2000), "late");
	assert_true(file.changes.is_too_large);
	rewrite(&file, "1000 10 anew\n");
	assert_false(file.changes.is_too_large);
}

#define SPACE 100000

TEST(random_lines_agree_with_a_plain_array)
{
	FIXTURE(file);
	static int owners[SPACE + 32], before[SPACE + 32];

	for (int line = 1; line <= 20000; line++) {
		uint64_t start = 16 + random_below(SPACE - 16), size = 1 + random_below(8);

		for (uint64_t at = start; at < start + size; at++)
			for (int ended = owners[at], near = -8; ended && near <= 8; near++)
				owners[at + near] *= owners[at + near] != ended;
		for (uint64_t at = start; at < start + size; at++)
			owners[at] = line;
		dprintf(file.fd, "%" PRIx64 " %" PRIx64 " %d\n", start, size, line);
		if (line % 5000)
			continue;
		append(&file, "");
		for (uint64_t at = 0; at < SPACE; at++) {
			assert_int_equal(strtol(name_at(&file, at), NULL, 10), owners[at]);
			if (owners[at] != before[at] && before[at])
				assert_true(range_set_has(&file.changes.reused, at));
			if (owners[at] != before[at] && owners[at])
				assert_true(range_set_has(&file.changes.added, at));
		}
		memcpy(before, owners, sizeof(before));
	}
}

static void append_bytes(struct fixture *fixture, const void *bytes, size_t size)
{
	lseek(fixture->fd, 0, SEEK_END);
	assert_int_equal(write(fixture->fd, bytes, size), size);
	append(fixture, "");
}

/* As the specification in Linux's tools/perf lays them out. */
static const uint32_t dump_header[10] = { 0x4a695444, 1, sizeof(dump_header) };

struct dumped_load {
	uint32_t type, size;
	uint64_t time, thread, mapped_at, address, length, number;
	char name[1000];
};

static void append_load(struct fixture *fixture, uint64_t address, const char *name)
{
	struct dumped_load load = { .size = sizeof(load), .address = address, .length = 0x10 };

	snprintf(load.name, sizeof(load.name), "%s", name);
	append_bytes(fixture, &load, sizeof(load));
}

TEST(a_jitdump_file_names_code_that_is_loaded_and_moved)
{
	FIXTURE(file);
	char long_name[900] = {};
	uint64_t other[4] = { sizeof(other) << 32 | 2 };
	uint64_t move[8] = { sizeof(move) << 32 | 1, [4] = 0x1000, 0x3000, 0x10 };

	append_bytes(&file, dump_header, sizeof(dump_header));
	append_load(&file, 0x1000, "first");
	append_bytes(&file, other, sizeof(other));
	append_load(&file, 0x2000, memset(long_name, 'x', sizeof(long_name) - 1));
	assert_string_equal(name_at(&file, 0x100f), "first");
	assert_string_equal(name_at(&file, 0x1010), "-");
	assert_string_equal(name_at(&file, 0x2000), long_name);

	append_bytes(&file, move, sizeof(move));
	assert_string_equal(name_at(&file, 0x1000), "-");
	assert_string_equal(name_at(&file, 0x3000), "first");
	assert_true(range_set_has(&file.changes.reused, 0x1000));
}

TEST(half_a_record_of_a_jitdump_file_waits_for_its_end)
{
	FIXTURE(file);
	struct dumped_load load = {
		.size = sizeof(load), .address = 0x1000, .length = 1, .name = "late"
	};

	append_bytes(&file, dump_header, sizeof(dump_header));
	append_bytes(&file, &load, 100);
	assert_string_equal(name_at(&file, 0x1000), "-");
	append_bytes(&file, (char *)&load + 100, sizeof(load) - 100);
	assert_string_equal(name_at(&file, 0x1000), "late");
}

RUN_TESTS(cmocka_unit_test(a_jitdump_file_names_code_that_is_loaded_and_moved),
	  cmocka_unit_test(half_a_record_of_a_jitdump_file_waits_for_its_end),
	  cmocka_unit_test(a_line_names_its_range_and_no_more),
	  cmocka_unit_test(a_malformed_line_is_skipped),
	  cmocka_unit_test(half_a_line_waits_for_its_end),
	  cmocka_unit_test(a_byte_order_mark_is_passed_over),
	  cmocka_unit_test(a_last_line_needs_no_newline_once_the_file_rests),
	  cmocka_unit_test(a_last_line_with_no_newline_goes_when_the_file_is_rewritten),
	  cmocka_unit_test(a_line_that_a_write_buffer_has_cut_names_nothing),
	  cmocka_unit_test(a_line_ends_all_of_each_entry_that_it_overlaps),
	  cmocka_unit_test(a_rewritten_file_keeps_only_what_it_says_again),
	  cmocka_unit_test(stale_lines_stay_skipped_when_more_are_appended),
	  cmocka_unit_test(a_long_name_is_cut_and_still_ends_what_it_overlaps),
	  cmocka_unit_test(what_precedes_too_much_text_is_forgotten),
	  cmocka_unit_test(random_lines_agree_with_a_plain_array))
