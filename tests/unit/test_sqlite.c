/* The reader against databases that the SQLite library has written. */
#include <fcntl.h>
#include <sqlite3.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "scope/runtimes/sqlite.h"
#include "tests/unit/unit.h"

#define ROW_COUNT 150

/* Row N has the key "idN", and as its text 61 * N letters and then N. */
static int make_database(int page_size)
{
	cleanup_free char *commands = must_format(
		"PRAGMA page_size = %d;"
		"CREATE TABLE Other (ID TEXT, JSON TEXT); INSERT INTO Other VALUES ('id1', 'other');"
		"CREATE TABLE Config (ID TEXT PRIMARY KEY, Number INTEGER, Pod TEXT, JSON TEXT);"
		"WITH RECURSIVE rows(n) AS (VALUES (1) UNION ALL SELECT n + 1 FROM rows LIMIT %d)"
		"INSERT INTO Config SELECT 'id' || n, n * n * n, NULL, printf('%%.*c', 61 * n, 'x') || n FROM rows;"
		"DELETE FROM Config WHERE ID = 'id7'",
		page_size, ROW_COUNT);
	int fd = memfd_create("sqlite", 0);
	sqlite3 *database;
	sqlite3_int64 size;

	assert_int_equal(sqlite3_open(":memory:", &database), SQLITE_OK);
	assert_int_equal(sqlite3_exec(database, commands, NULL, NULL, NULL), SQLITE_OK);

	unsigned char *bytes = sqlite3_serialize(database, "main", &size, 0);

	assert_int_equal(write(fd, bytes, size), size);
	sqlite3_free(bytes);
	sqlite3_close(database);
	return fd;
}

TEST(every_row_is_read_whole_with_any_size_of_page)
{
	static const int page_sizes[] = { 512, 4096, 65536 };

	for (size_t i = 0; i < COUNT_OF(page_sizes); i++) {
		cleanup_fd int fd = make_database(page_sizes[i]);

		for (size_t row = 1; row <= ROW_COUNT; row++) {
			cleanup_free char *key = must_format("id%zu", row);
			cleanup_free char *text = sqlite_read_text(fd, "Config", key, 3);

			assert_int_equal(!text, row == 7);
			if (text) {
				assert_int_equal(strspn(text, "x"), 61 * row);
				assert_string_equal(text + 61 * row, key + strlen("id"));
			}
		}
		assert_made(sqlite_read_text(fd, "Other", "id1", 1), "other");
		assert_null(sqlite_read_text(fd, "Config", "id", 3));
		assert_null(sqlite_read_text(fd, "Absent", "id1", 1));
	}
}

TEST(damage_never_leads_outside_a_page_or_into_an_endless_walk)
{
	cleanup_fd int fd = make_database(512);

	for (int round = 0; round < 3000; round++) {
		off_t at = round % 4 ? 512 * random_below(30) + random_below(round % 2 ? 16 : 512)
				     : 16 + random_below(100);
		uint8_t good, bad = random_below(round % 3 ? 16 : 256);

		assert_int_equal(pread(fd, &good, 1, at), 1);
		assert_int_equal(pwrite(fd, &bad, 1, at), 1);
		free(sqlite_read_text(fd, "Config", "id9", 3));
		assert_int_equal(pwrite(fd, &good, 1, at), 1);
	}
}

RUN_TESTS(cmocka_unit_test(every_row_is_read_whole_with_any_size_of_page),
	  cmocka_unit_test(damage_never_leads_outside_a_page_or_into_an_endless_walk))
