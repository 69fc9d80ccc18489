#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/file.h"
#include "symbols/store.h"
#include "tests/unit/playback.h"
#include "tests/unit/unit.h"

#define FILE_SIZE 100000

struct scratch {
	char path[32];
};

static struct scratch scratch_new(void)
{
	struct scratch scratch = { "/tmp/store-XXXXXX" };

	assert_non_null(mkdtemp(scratch.path));
	return scratch;
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
	(void)status, (void)kind, (void)place;
	return remove(path);
}

static void scratch_remove(struct scratch *scratch)
{
	nftw(scratch->path, remove_one, 8, FTW_DEPTH | FTW_PHYS);
}

/* All its bytes are `content`, and all files have one build id. */
static int add(const char *store, enum shelf shelf, char content, int room,
	       char name[STORE_NAME_SIZE])
{
	static char bytes[FILE_SIZE];
	cleanup_fd int fd = memory_file(memset(bytes, content, sizeof(bytes)), sizeof(bytes));

	return store_add(store,
			 &(struct store_addition){ shelf, fd, "abcd", "/bin/app",
						   (uint64_t)room * FILE_SIZE },
			 name);
}

static size_t count_matches(const char *store, const char *pattern)
{
	cleanup_free char *whole = must_format("%s/%s", store, pattern);
	cleanup(globfree) glob_t found = {};

	glob(whole, 0, NULL, &found);
	return found.gl_pathc;
}

static size_t count_files(const char *store)
{
	return count_matches(store, "*/abcd-*[0-9a-f]");
}

static bool has(const char *store, const char *name, char content)
{
	cleanup_free char *path = store_find(store, name);
	cleanup_free char *text = path ? file_read("%s", path) : NULL;

	return text && strspn(text, (char[]){ content, 0 }) == FILE_SIZE;
}

TEST(each_file_is_kept_once_and_two_with_one_build_id_stay_apart)
{
	cleanup(scratch_remove) struct scratch store = scratch_new();
	char first[STORE_NAME_SIZE], second[STORE_NAME_SIZE], again[STORE_NAME_SIZE];

	assert_int_equal(add(store.path, SHELF_SAMPLED, 'a', 9, first), 0);
	assert_int_equal(add(store.path, SHELF_SAMPLED, 'b', 9, second), 0);
	assert_int_equal(add(store.path, SHELF_ADDED, 'a', 9, again), 0);
	assert_int_equal(add(store.path, SHELF_SAMPLED, 'a', 9, again), 0);
	assert_string_equal(first, again);
	assert_int_equal(count_files(store.path), 2);
	assert_int_equal(count_matches(store.path, "added/*.origin"), 1);
	assert_true(has(store.path, first, 'a') && has(store.path, second, 'b'));
	assert_null(store_find(store.path, "../sampled"));
}

TEST(the_least_recently_used_go_first_and_added_ones_only_when_asked)
{
	cleanup(scratch_remove) struct scratch store = scratch_new();
	char names[6][STORE_NAME_SIZE];

	for (int i = 0; i < 6; i++) {
		assert_int_equal(
			add(store.path, i ? SHELF_SAMPLED : SHELF_ADDED, 'a' + i, 4, names[i]), 0);

		cleanup_free char *path = store_find(store.path, names[i]);
		cleanup_free char *origin = must_format("%s.origin", path);

		utimensat(AT_FDCWD, origin, (struct timespec[]){ { i, 0 }, { i, 0 } }, 0);
		assert_true(!i || has(store.path, names[1], 'b'));
	}
	assert_false(has(store.path, names[2], 'c'));
	assert_int_equal(count_files(store.path), 5);
	assert_int_equal(add(store.path, SHELF_SAMPLED, 'z', 3, names[5]), -EFBIG);
	assert_int_equal(store_prune(store.path, &(struct pruning){ .max_size = FILE_SIZE }), 0);
	assert_true(has(store.path, names[0], 'a'));
	assert_int_equal(count_matches(store.path, "*/*"), 2);
}

static void add_forever(const char *store, int first)
{
	char name[STORE_NAME_SIZE];

	for (int i = first;; i++)
		if (add(store, SHELF_SAMPLED, 'a' + i % 20, 8, name) < 0)
			_exit(EXIT_FAILURE);
}

TEST(writers_that_race_and_are_killed_leave_only_whole_files)
{
	cleanup(scratch_remove) struct scratch store = scratch_new();
	cleanup(store_list_release) store_list list = {};
	char name[STORE_NAME_SIZE];
	pid_t writers[4];

	for (int round = 0; round < 5; round++) {
		for (size_t i = 0; i < COUNT_OF(writers); i++)
			if (!(writers[i] = fork()))
				add_forever(store.path, round + i);
		usleep(random_below(60000));
		for (size_t i = 0; i < COUNT_OF(writers); i++) {
			int status;

			kill(writers[i], SIGKILL);
			assert_true(waitpid(writers[i], &status, 0) > 0 && WIFSIGNALED(status));
		}
	}
	assert_int_equal(add(store.path, SHELF_SAMPLED, 'z', 8, name), 0);
	assert_int_equal(count_matches(store.path, "*/partial-*"), 0);
	assert_int_equal(store_read_shelf(store.path, SHELF_SAMPLED, &list), 0);
	assert_in_range(list.count, 1, 8);
	array_for_each(entry, &list) {
		cleanup_free char *text = file_read("%s", entry->path);

		assert_int_equal(add(store.path, SHELF_SAMPLED, *text, 99, name), 0);
		assert_string_equal(name, basename(entry->path));
		assert_true(has(store.path, name, *text));
	}
}

RUN_TESTS(cmocka_unit_test(each_file_is_kept_once_and_two_with_one_build_id_stay_apart),
	  cmocka_unit_test(the_least_recently_used_go_first_and_added_ones_only_when_asked),
	  cmocka_unit_test(writers_that_race_and_are_killed_leave_only_whole_files))
